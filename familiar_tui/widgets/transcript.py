"""One place's turns, and the reply being written."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from rich.cells import cell_len
from textual.content import Content

from familiar_engine.domain.chat import Turn, TurnState
from familiar_engine.domain.events import DraftChanged
from familiar_engine.domain.staging import Lines, Player, Staging
from familiar_engine.engine import Engine
from familiar_tui.widgets.feed import Feed
from familiar_tui.widgets.lines import Paragraph
from familiar_tui.widgets.text import BAD, GOOD, MUTED, NOTHING, WARY, fitted, plain

OWN_NAME, CAST_NAME, PERSON_NAME = "b $text-accent", "b $text-primary", "b $text-secondary"
_LEAST_NAME_WIDTH = 8
_NO_TIME = plain(" " * 6)
_VERDICTS = {
    TurnState.ARRIVED: ("arrived", MUTED),
    TurnState.HEARD: ("quiet", MUTED),
    TurnState.HELD: ("held", WARY),
    TurnState.DUE: ("answering", GOOD),
    TurnState.ANSWERED: ("answered", MUTED),
    TurnState.FAILED: ("failed", BAD),
    TurnState.CUT_OFF: ("cut off", WARY),
}


class _Shown(NamedTuple):
    turn: Turn
    asides: tuple[str, ...]


class Transcript(Feed[_Shown | DraftChanged | date]):
    def __init__(self, engine: Engine, title: str = "", classes: str = "box") -> None:
        super().__init__(self._draw_entry, title, classes)
        self.turns: Sequence[Turn] = ()
        self._engine = engine
        self._drawn_as: object = None
        self._everyone = Staging()
        self._longest = 0

    def present(self, draft: DraftChanged | None, empty: str, *, to_end: bool) -> None:
        engine, zone = self._engine, self._engine.settings.zone
        names = [entity.name for entity in engine.cast.entities]
        self._longest = self._longest_name(names)
        if self._drawn_as != (names, zone, self._longest):
            self._drawn_as = names, zone, self._longest
            self._everyone = Staging(tuple(map(Player, names)))
            self.forget_drawing()
        entries: list[_Shown | DraftChanged | date] = []
        day = engine.clock.now().astimezone(zone).date()
        for turn in self.turns:
            if day != (day := turn.at.astimezone(zone).date()):
                entries.append(day)
            entries.append(_Shown(turn, engine.asides.of(turn)))
        self.show([*entries, *([draft] if draft else [])], empty, to_end=to_end)

    def _draw_entry(self, entry: _Shown | DraftChanged | date) -> Iterator[Paragraph]:
        if isinstance(entry, date):
            yield NOTHING, plain(f" {entry:%A %d %B %Y} ".center(self.room, "─"), "$foreground 45%")
        elif isinstance(entry, DraftChanged):
            yield from self._draw_draft(entry)
        else:
            yield from self._draw_turn(*entry)

    def _draw_draft(self, draft: DraftChanged) -> Iterator[Paragraph]:
        *earlier, (name, last) = self._as_staged(draft.staging, draft.text)
        yield from ((_NO_TIME + name, words) for name, words in earlier)
        ending = plain("▌", "$text-accent") if last else plain(f"{draft.status}…", MUTED)
        yield _NO_TIME + name, last + ending

    def _draw_turn(self, turn: Turn, asides: Sequence[str]) -> Iterator[Paragraph]:
        time = plain(f"{turn.at.astimezone(self._engine.settings.zone):%H:%M} ", MUTED)
        for name, words in self._said_in(turn):
            yield time + name, words
            time = _NO_TIME
        indent = " " * (len(_NO_TIME) + self._name_width + 1)
        if verdict := _VERDICTS.get(turn.state):
            word, style = verdict
            why = ": ".join(filter(None, (word, turn.reason)))
            yield plain(f"{indent}· ", style), plain(why, style)
        for aside in asides:
            yield plain(f"{indent}↳ ", MUTED), plain(aside, MUTED)

    def _said_in(self, turn: Turn) -> list[Paragraph]:
        if author := turn.author:
            style = PERSON_NAME if author.is_person else WARY
            return [(fitted(author.label, self._name_width, style), _prose(turn.text))]
        # A reply begins with a name only if the cast had a part in it.
        name, colon, _ = turn.text.partition(": ")
        has_cast = colon and Player(name) in self._everyone.players
        return self._as_staged(self._everyone if has_cast else Staging(), turn.text)

    def _as_staged(self, staging: Staging, text: str) -> list[Paragraph]:
        said = staging.split(text) or [Lines(staging.players[0], "")]
        return [(self._name_of(player), _prose(words)) for player, words in said]

    def _name_of(self, player: Player) -> Content:
        name = player.name or self._engine.name
        return fitted(name, self._name_width, OWN_NAME if name == self._engine.name else CAST_NAME)

    def _longest_name(self, names: Collection[str]) -> int:
        """Of those who speak here."""
        speakers = {turn.author.label for turn in self.turns if turn.author}
        speakers |= {turn.text.partition(": ")[0] for turn in self.turns} & set(names)
        return max(map(cell_len, (self._engine.name, *speakers)))

    @property
    def _name_width(self) -> int:
        return max(_LEAST_NAME_WIDTH, min(self._longest + 1, self.room // 4))


def _prose(text: str) -> Content:
    return plain(text).expand_tabs(4).highlight_regex(r"\*[^*\n]+\*", style="i $text-primary")
