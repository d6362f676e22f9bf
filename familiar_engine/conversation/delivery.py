"""Delivering a reply as text: at once, or in pieces at a typist's pace."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Protocol

from familiar_engine.config.typing_settings import Typing
from familiar_engine.conversation.splitting import split_message
from familiar_engine.domain.errors import DeliveryError
from familiar_engine.domain.ports import Clock, Reply

MOST_PIECES = 8  # More would crowd everyone else out of the channel.
_RECEIPT_PATIENCE_S = 5
# A blank line in a code block is no end of a paragraph.
_PARAGRAPH = re.compile(r"(?:```.*?(?:```|\Z)|(?!\n[ \t]*\n).)+", re.DOTALL)


class Poster(Protocol):
    """One channel of a platform."""

    limit: int

    async def send(self, text: str, answering: str | None) -> str:
        """Returns the message's id, or raises DeliveryError."""

    async def show_typing(self) -> None:
        """Until cancelled."""


async def deliver_as_text(reply: Reply, poster: Poster, typing: Typing, clock: Clock) -> None:
    began = clock.monotonic()
    async with _typing(poster):
        text = await reply.write(lambda _: None)
        pieces = _pieces(text, typing, poster.limit)
        if typing.enabled:
            await clock.sleep(typing.seconds_for(pieces[0]) - (clock.monotonic() - began))
    for index, piece in enumerate(pieces):
        if index and typing.enabled:
            await clock.sleep(typing.inter_line_pause_s)
            async with _typing(poster):
                await clock.sleep(typing.seconds_for(piece))
        reply.is_firm = not typing.enabled or index == len(pieces) - 1
        await post(reply, poster, piece)
    reply.delivered, reply.shortfall = text, ""


async def post(reply: Reply, poster: Poster, piece: str) -> None:
    """A piece that is on its way will be seen, so it is counted even if the reply is stopped."""

    def count(message_id: str) -> None:
        reply.platform_ids.append(message_id)
        reply.delivered = f"{reply.delivered}\n{piece}".lstrip("\n")

    is_first = reply.answers and not reply.delivered
    sending = asyncio.create_task(
        poster.send(piece, reply.answers[-1].platform_id if is_first else None)
    )
    try:
        count(await asyncio.shield(sending))
    except asyncio.CancelledError:
        with suppress(DeliveryError, TimeoutError):
            count(await asyncio.wait_for(sending, _RECEIPT_PATIENCE_S))
        raise


def _pieces(text: str, typing: Typing, limit: int) -> list[str]:
    if not typing.enabled:
        return split_message(text, limit)
    paragraphs = [each.strip("\n") for each in _PARAGRAPH.findall(text) if each.strip()]
    paragraphs[MOST_PIECES - 1 :] = filter(None, ["\n\n".join(paragraphs[MOST_PIECES - 1 :])])
    pieces: list[str] = []
    for paragraph in paragraphs:
        stays_whole = "```" in paragraph or len(pieces) >= MOST_PIECES - 1
        longest = limit if stays_whole else min(typing.sentence_split_threshold, limit)
        pieces += split_message(paragraph, longest)
    return pieces


@asynccontextmanager
async def _typing(poster: Poster) -> AsyncIterator[None]:
    indicator = asyncio.create_task(poster.show_typing())
    try:
        yield
    finally:
        indicator.cancel()
        await asyncio.wait([indicator])
