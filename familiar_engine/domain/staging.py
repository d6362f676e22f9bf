"""Who speaks in a reply, and how it is to come out."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_TIME = r"[ \t]*(?:\[\d\d:\d\d\] *)?"  # Imitated from the history.


@dataclass(frozen=True, slots=True)
class Player:
    """The familiar, or one of its cast."""

    name: str
    is_familiar: bool = False
    avatar: str = ""
    voice: str = ""


class Lines(NamedTuple):
    player: Player
    text: str

    @property
    def labelled(self) -> str:
        return f"{self.player.name}: {self.text}"


@dataclass(frozen=True, slots=True)
class Streaming:
    """A new message begins at each delimiter. If `is_live`, one is edited as it grows."""

    delimiters: tuple[str, ...]
    is_live: bool


@dataclass(frozen=True)
class Staging:
    """What no name leads is the first player's, and so is all of a reply that `is_freeform`."""

    players: tuple[Player, ...] = (Player("", is_familiar=True),)
    is_freeform: bool = False
    streaming: Streaming | None = None

    @property
    def is_solo(self) -> bool:
        """Whether the familiar alone speaks."""
        return len(self.players) == 1 and self.players[0].is_familiar

    def split(self, text: str) -> list[Lines]:
        if not self.players[0].name:
            return [Lines(self.players[0], text)]
        first, *rest = self._label.split(text, maxsplit=0 if self._is_split else 1)
        if not self._is_split:
            is_own = rest and not first.strip() and self._named(rest[0]) == self.players[0]
            first, rest = rest[1] if is_own else text, []
        found = [Lines(self.players[0], first)]
        found += map(Lines, map(self._named, rest[::2]), rest[1::2])
        return [Lines(player, words.strip()) for player, words in found if words.strip()]

    def for_history(self, said: list[Lines]) -> str:
        """One reply is one turn, so its text says who spoke unless that was the familiar."""
        return "\n".join(each.text if self.is_solo else each.labelled for each in said)

    def without_half_a_label(self, text: str) -> str:
        """Of a text that is still being written, so that no words go out under the wrong name."""
        before, _, last = text.rpartition("\n")
        begun = re.sub(rf"^{_TIME}", "", last).strip(" *_").casefold()
        is_half = any(player.name.casefold().startswith(begun) for player in self.players)
        return before + "\n" if is_half else text

    @property
    def _is_split(self) -> bool:
        return len(self.players) > 1 and not self.is_freeform

    @cached_property
    def _label(self) -> re.Pattern[str]:
        names = "|".join(re.escape(player.name) for player in self.players)
        return re.compile(
            rf"^{_TIME}(?:[*_]{{1,3}}(?=.{{1,90}}?(?::[*_]|[*_]:)))?({names})"
            r"(?:[*_]{1,3}:|:[*_]{1,3}(?=\s|$)|:)",
            re.IGNORECASE | re.MULTILINE,
        )

    def _named(self, name: str) -> Player:
        same = (each for each in self.players if each.name.casefold() == name.casefold())
        return next(same, self.players[0])
