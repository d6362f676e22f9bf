"""Plugs in the profile, long conversations, subagents and the tools by which it shapes itself."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace

from familiar_engine.config.identity import Identity
from familiar_engine.context.continuity import Continuity
from familiar_engine.conversation.echoes import Echoes
from familiar_engine.conversation.idling import Idling
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.rhythm_keeper import Rhythm
from familiar_engine.conversation.tools.own_settings import OwnSettings
from familiar_engine.conversation.tools.subagents import SubagentTools
from familiar_engine.conversation.writing import Writer
from familiar_engine.domain.chat import Message
from familiar_engine.domain.events import CallFinished, Event, FilesChanged, RhythmChanged
from familiar_engine.domain.tasks import Tasks
from familiar_engine.logs import note_call, set_level
from familiar_engine.memory.mind import Mind
from familiar_engine.platforms.discord.account import Account
from familiar_engine.platforms.discord.connection import DiscordConnection

# Code, and a backslash that is itself escaped, are kept.
_ESCAPED_NEWLINE = re.compile(r"(```.*?```|`[^`]*`|\\\\)|(?:\\r)?\\n", re.DOTALL)


class Shaping:
    def __init__(
        self,
        writer: Writer,
        inbox: Inbox,
        mind: Mind,
        rhythm: Rhythm,
        discord: DiscordConnection,
        is_in_call: Callable[[], bool],
    ) -> None:
        self._parts = parts = mind.parts
        self.account = Account(discord, parts.profile, parts.clock)
        self._idling = Idling(parts, lambda: is_in_call() or not inbox.is_idle)
        self._seams = mind.projectors.seams
        self._sleep = rhythm.sleep
        self._was_asleep = False
        echoes = Echoes(parts)
        inbox.sorters.insert(0, self._unescape)
        writer.prompter.sources += [Continuity(mind).additions, echoes.additions]
        writer.toolbox.offers += [
            OwnSettings(parts, rhythm.changes).offer,
            SubagentTools(writer).offer,
        ]
        for listener in (self._notice, self.account.notice, self._idling.notice, echoes.notice):
            parts.events.listen(listener)
        set_level(parts.profile.settings.log_level)

    def start(self, tasks: Tasks) -> None:
        self._was_asleep = self._sleep.is_asleep
        tasks.start(self.account.run(), "Keeping its profile")
        tasks.start(self._idling.run(), "Freeing what is idle")

    async def fingerprint(self) -> str:
        identity = await asyncio.to_thread(Identity, self._parts.profile.folder.path)
        return identity.public.fingerprint

    async def _unescape(self, message: Message) -> Message:
        if not self._parts.profile.settings.unescape_newlines:
            return message
        text = _ESCAPED_NEWLINE.sub(lambda found: found[1] or "\n", message.text)
        return replace(message, text=text) if text.strip() else message

    def _notice(self, event: Event) -> None:
        if isinstance(event, FilesChanged):
            set_level(self._parts.profile.settings.log_level)
        elif isinstance(event, CallFinished):
            note_call(event.call)
        elif isinstance(event, RhythmChanged):
            if self._was_asleep and not self._sleep.is_asleep:
                self._seams.woke_at = self._parts.clock.now()
            self._was_asleep = self._sleep.is_asleep
