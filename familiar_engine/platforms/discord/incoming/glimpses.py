"""What comes with a message and is not its author's words: quotes, forwards, embeds, pictures.

None of it is stored. So erasing someone leaves no copy of their words in another's message.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from familiar_engine.context.additions import Addition, Position, Scene
from familiar_engine.context.budget import fill, shorten
from familiar_engine.domain.calls import Item
from familiar_engine.domain.chat import Turn
from familiar_engine.domain.recent import Recent
from familiar_engine.memory.erasure import Erasing
from familiar_engine.memory.mind import Mind
from familiar_engine.platforms.discord.incoming.attachments import (
    MOST_PICTURES,
    Attachments,
    Picture,
)
from familiar_engine.store.erasures import Erasures, PastErasures

_HELD = 2000
_TOKENS, _EMBEDDED_TOKENS = 2000, 120
_QUOTE_TOKENS, _FORWARD_TOKENS, _EMBED_TOKENS = 400, 1200, 400
_PICTURED_TURNS = 8  # A picture is paid for again with every reply that is shown it.


@dataclass(frozen=True, slots=True)
class Borrowed:
    """Another message, as it was when this one quoted or forwarded it."""

    place_id: int
    message_id: int
    at: datetime
    text: str
    pictures: tuple[Picture, ...] = ()
    name: str = ""
    speaker: str | None = None
    is_own: bool = False


@dataclass(frozen=True, slots=True)
class Glimpse:
    pictures: tuple[Picture, ...] = ()
    embeds: str = ""
    quote: Borrowed | None = None
    forward: Borrowed | None = None


class Glimpses:
    def __init__(self, mind: Mind, attachments: Attachments) -> None:
        self._held: Recent[str, Glimpse] = Recent(_HELD)
        self._attachments = attachments
        self._erasures = Erasures(mind.parts.history.connection)
        self._past: PastErasures | None = None
        mind.erasure.also.append(self._note_erasure)

    def of(self, message_id: int) -> Glimpse:
        return self._held.get(str(message_id), Glimpse())

    def keep(self, message_id: int, glimpse: Glimpse) -> None:
        if glimpse == Glimpse():
            self._held.pop(str(message_id), None)
        else:
            self._held[str(message_id)] = glimpse

    def take_back(self, message_ids: Collection[int]) -> None:
        """They were edited or deleted, so what was borrowed from them no longer holds."""

        def emptied(borrowed: Borrowed | None) -> Borrowed | None:
            is_changed = borrowed and borrowed.message_id in message_ids
            return replace(borrowed, text="", pictures=()) if borrowed and is_changed else borrowed

        for key, each in self._held.items():
            quote, forward = emptied(each.quote), emptied(each.forward)
            if quote is not each.quote or forward is not each.forward:
                self._held[key] = replace(each, quote=quote, forward=forward)

    async def additions(self, scene: Scene) -> list[Addition]:
        """One note before each turn that came with something. The newest have first claim."""
        turns, added = scene.window.turns, []
        tokens = _EMBEDDED_TOKENS if scene.is_embedded else _TOKENS
        shown: dict[int, str] = {}
        for depth, turn in enumerate(reversed(turns), 1):
            if not (turn.author and (glimpse := self._held.get(turn.platform_id or ""))):
                continue
            previous = turns[-depth - 1] if depth < len(turns) else None
            items, pictures = await self._contents(glimpse, turn.author.label, previous)
            before = len(shown)
            items += self._show(pictures, shown, is_recent=depth <= _PICTURED_TURNS)
            layer = fill(f"With turn {turn.id}", items, tokens)
            tokens -= layer.tokens
            urls = tuple(shown.values())[before:]
            added.append(Addition(layer, Position.IN_HISTORY, depth, "user", urls))
        return added[::-1]

    async def _contents(
        self, glimpse: Glimpse, sender: str, previous: Turn | None
    ) -> tuple[list[Item], list[Picture]]:
        items, pictures = [], [*glimpse.pictures]

        def add(origin: str, what: str, text: str, tokens: int) -> None:
            text = shorten(" ".join(text.split()), tokens)
            items.append(Item(f"[{sender}'s next message {what}: {text}]", origin))

        if (quote := glimpse.quote) and (text := await self._quoted(quote)):
            pictures += quote.pictures
            if not previous or previous.platform_id != str(quote.message_id):
                add("a quote", f"replies to this, by {quote.name}", text, _QUOTE_TOKENS)
        if (forward := glimpse.forward) and await self._may_show(forward):
            pictures += forward.pictures
            add("a forward", "forwards this", forward.text, _FORWARD_TOKENS)
        if glimpse.embeds:
            add("an embed", "shows", glimpse.embeds, _EMBED_TOKENS)
        return items, pictures

    def _show(
        self, pictures: list[Picture], shown: dict[int, str], *, is_recent: bool
    ) -> Iterator[Item]:
        for picture in pictures:
            if picture.id in shown:
                continue
            url = self._attachments.can_see and self._attachments.album.get(picture.id)
            if url and is_recent and len(shown) < MOST_PICTURES:
                shown[picture.id] = url
                yield Item(f"[Here is the picture {picture.name}.]", "a picture")
            else:
                why = "it is out of view now" if url else picture.trouble
                note = f"[You cannot see the picture {picture.name}{why and ': '}{why}.]"
                yield Item(note, "a picture")

    async def _quoted(self, quote: Borrowed) -> str:
        """A quote is from the same place, whose history has it as edited or trimmed since."""
        if await self._is_erased(quote):
            return ""
        if not (stored := await self._stored(quote)):
            # Of its own, that is a notice or a reply that was erased.
            return "" if quote.is_own else quote.text
        is_a_piece = quote.is_own and quote.text and quote.text in stored.text
        return quote.text if is_a_piece else stored.text

    async def _may_show(self, forward: Borrowed) -> bool:
        """Only the copy that everyone here can read is ever shown, never its source."""
        if not forward.text or await self._is_erased(forward):
            return False
        if not forward.is_own:
            return True
        stored = await self._stored(forward)
        return bool(stored and forward.text in stored.text)

    async def _stored(self, borrowed: Borrowed) -> Turn | None:
        key = str(borrowed.message_id)
        return (await self._erasures.stored(borrowed.place_id, [key])).get(key)

    async def _is_erased(self, each: Borrowed) -> bool:
        past = self._past or await self._erasures.past()
        self._past = self._past or past  # Unless an erasure has brought a newer one meanwhile.
        return self._past.cover(each.speaker, each.place_id, str(each.message_id), each.at)

    async def _note_erasure(self, _: Erasing) -> None:
        self._past = await self._erasures.past()
