"""Decides what becomes of a stored message, and always says why."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.chat import Message, Standing, TurnState
from familiar_engine.domain.text import says
from familiar_engine.store.places import Places

_LINK = re.compile(r"https?://\S+")


@dataclass(frozen=True, slots=True)
class Verdict:
    state: TurnState
    reason: str


Check = Callable[[Message], Awaitable[Verdict | None]]


class Gate:
    """The first check with an opinion decides."""

    def __init__(self, files: LiveFiles, places: Places) -> None:
        self._files = files
        self._places = places
        self._checks: list[Check] = [self._waiting, self._from_bot, self._addressed, self._named]

    async def judge(self, message: Message) -> Verdict:
        for check in self._checks:
            if verdict := await check(message):
                return verdict
        return Verdict(TurnState.HEARD, "not addressed")

    async def _waiting(self, message: Message) -> Verdict | None:
        if self._places.standing(message.place.id) is Standing.WAITING:
            return Verdict(TurnState.HELD, "until an operator accepts it")
        return None

    async def _from_bot(self, message: Message) -> Verdict | None:
        return Verdict(TurnState.HEARD, "sent by a bot") if message.from_bot else None

    async def _addressed(self, message: Message) -> Verdict | None:
        return Verdict(TurnState.DUE, message.address.value) if message.address else None

    async def _named(self, message: Message) -> Verdict | None:
        files = self._files
        text = _LINK.sub(" ", message.text).casefold()
        for name in (files.persona.name, *files.profile.settings.aliases, files.folder.id):
            if says(text, name.casefold()):
                return Verdict(TurnState.DUE, f"named as {name}")
        return None
