"""Delivering a reply as text: at once, in pieces at a typist's pace, or as it is written."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from familiar_engine.config.typing_settings import Typing
from familiar_engine.conversation.delivery.posting import Poster, pause, post
from familiar_engine.conversation.delivery.splitting import split_message
from familiar_engine.conversation.delivery.streaming import Stream
from familiar_engine.domain.ports import Clock, Reply
from familiar_engine.domain.staging import Lines

MOST_PIECES = 8  # More would crowd everyone else out of the channel.
# A blank line in a code block is no end of a paragraph.
_PARAGRAPH = re.compile(r"(?:```.*?(?:```|\Z)|(?!\n[ \t]*\n).)+", re.DOTALL)


async def deliver_as_text(reply: Reply, poster: Poster, typing: Typing, clock: Clock) -> None:
    staging, began = reply.staging, clock.monotonic()
    if not staging.players[0].is_familiar:  # The cast has no settings but its sheets.
        typing = replace(typing, enabled=False)
    async with _typing(poster):
        if staging.streaming:
            await Stream(reply, staging.streaming, poster, clock).run()
            return
        text = await reply.write(lambda _: None)
        pieces = [
            Lines(player, piece)
            for player, said in staging.split(text)
            for piece in _pieces(said, typing, poster.limit_for(player))
        ]
        if typing.enabled and pieces:
            left_s = typing.seconds_for(pieces[0].text) - (clock.monotonic() - began)
            await pause(clock, left_s, reply.hurry.wait())
    for index, piece in enumerate(pieces):
        if index and typing.enabled and not reply.hurry.is_set():
            await pause(clock, typing.inter_line_pause_s, reply.hurry.wait())
            async with _typing(poster):
                await pause(clock, typing.seconds_for(piece.text), reply.hurry.wait())
        reply.is_firm = not typing.enabled or index == len(pieces) - 1
        await post(reply, poster, piece)
    reply.delivered, reply.shortfall = text, ""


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
