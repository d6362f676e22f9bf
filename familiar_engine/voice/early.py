"""A reply that is written and voiced while the speaker might still go on. It stays silent."""

import asyncio
from collections.abc import Callable

from familiar_engine.conversation.reply.draft import Draft
from familiar_engine.domain.ports import Reply
from familiar_engine.voice.speech import Speech


class EarlyReply:
    def __init__(self, draft: Draft, speech: Speech) -> None:
        self.speech = speech
        self._draft = draft
        self._reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        speech.begin(self._write)

    def become(self, reply: Reply) -> bool:
        """Whether it is the start of that reply, which it then carries on."""
        if reply.draft is self._draft:
            self._reply.set_result(reply)
        return self._reply.done()

    async def discard(self) -> None:
        await asyncio.gather(self._draft.close(), self.speech.stop())

    async def _write(self, on_text: Callable[[str], None]) -> None:
        self._draft.follow(on_text)
        await (await self._reply).write(on_text)
