"""Posts a reply while it is being written: message by message, or editing each as it grows."""

import asyncio
import re

from familiar_engine.conversation.delivery.posting import Poster, pause, post
from familiar_engine.conversation.delivery.splitting import split_message
from familiar_engine.conversation.reply.tidying import without_time
from familiar_engine.domain.errors import ChoseSilenceError
from familiar_engine.domain.ports import Clock, Reply
from familiar_engine.domain.staging import Lines, Streaming

MOST_MESSAGES = 20
_EDIT_PAUSE_S = 1.2  # Discord allows about five changes in five seconds.


class Stream:
    def __init__(self, reply: Reply, how: Streaming, poster: Poster, clock: Clock) -> None:
        self._reply = reply
        self._how = how
        self._poster = poster
        self._clock = clock
        self._shown: list[Lines] = []
        self._text = ""
        self._news = asyncio.Event()

    async def run(self) -> None:
        writing = asyncio.ensure_future(self._reply.write(self._hear))
        writing.add_done_callback(lambda _: self._news.set())
        try:
            while await self._news.wait() and not writing.done():
                self._news.clear()
                await self._show_progress(writing)
            final = self._messages(writing.result())
        except ChoseSilenceError:  # What went out led up to it, such as a quotation mark.
            await self._drop_surplus(0)
            self._reply.delivered = ""
            raise
        finally:
            writing.cancel()
            await asyncio.gather(writing, return_exceptions=True)
        await self._show(final)
        await self._drop_surplus(len(final))
        self._reply.delivered, self._reply.shortfall = writing.result(), ""

    def _hear(self, text: str) -> None:
        self._text = text
        self._news.set()

    async def _show_progress(self, writing: asyncio.Future[str]) -> None:
        text = self._reply.staging.without_half_a_label(without_time(self._text))
        if not self._how.is_live:
            # The last is finished only if a further word would begin another.
            await self._show(self._messages(text + "…")[:-1])
        elif await self._show(self._messages(text)):
            await pause(self._clock, _EDIT_PAUSE_S, asyncio.wait([writing]))

    def _messages(self, text: str) -> list[Lines]:
        ends = "|".join(map(re.escape, sorted(self._how.delimiters, key=len, reverse=True)))
        messages: list[Lines] = []
        for player, said in self._reply.staging.split(text):
            spare = MOST_MESSAGES - 1 - len(messages)
            can_split = ends and spare > 0
            for part in re.split(f"(?:{ends})+", said, maxsplit=spare) if can_split else [said]:
                pieces = split_message(part.strip(), self._poster.limit_for(player))
                messages += [Lines(player, piece) for piece in pieces]
        return messages

    async def _show(self, messages: list[Lines]) -> bool:
        """Whether that changed anything. A model that starts afresh overwrites its first try."""
        changed = False
        for index, message in enumerate(messages):
            if index < len(self._shown) and self._shown[index].player != message.player:
                await self._drop_surplus(index)
            if index == len(self._shown):
                self._reply.is_firm = True
                await post(self._reply, self._poster, message)
            elif self._shown[index] != message:
                await self._poster.edit(self._reply.platform_ids[index], message)
            else:
                continue
            self._shown[index : index + 1], changed = [message], True
            self._reply.delivered = self._reply.staging.for_history(self._shown)
        return changed

    async def _drop_surplus(self, kept: int) -> None:
        surplus = self._reply.platform_ids[kept:]
        del self._shown[kept:], self._reply.platform_ids[kept:]
        await self._poster.retract(surplus)
