"""Decides what becomes of a stored message, and always says why."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from familiar_engine.conversation.flooding import Flooding
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.chat import SPOKEN, Message, Room, Standing, Turn, TurnState
from familiar_engine.domain.text import says
from familiar_engine.store.places import Places

HAD_WAITED = "had waited"
# Why a message that overtook a reply is answered.
CUT_IN, WENT_ON = "cut in", "went on"
_LINK = re.compile(r"https?://\S+")


@dataclass(frozen=True, slots=True)
class Verdict:
    state: TurnState
    reason: str


Check = Callable[[Message], Awaitable[Verdict | None]]
# Why a turn that would be answered must wait, or "". It is asked often, and changes nothing.
Hold = Callable[[Turn], str]


class Gate:
    """The first check with an opinion says whether to answer, and the holds say when."""

    # Where no check has an opinion, this is told what the familiar would do, and has the last word.
    sheets: Callable[[Turn, Message, Verdict | None], Awaitable[Verdict | None]]

    def __init__(self, files: LiveFiles, places: Places, flooding: Flooding) -> None:
        self.flooding = flooding
        self.checks: list[Check] = []
        self.holds: list[Hold] = [self._waiting]
        self._files = files
        self._places = places
        self._bot_turns: Counter[Room] = Counter()

    async def judge(self, turn: Turn, message: Message) -> Verdict | None:
        """None leaves it to the familiar to join in or not."""
        if message.passed_over:
            return Verdict(TurnState.HEARD, message.passed_over)
        if self._waiting(turn) and message.address and not message.from_bot:
            return self._if_addressed(message)  # Held, and so counted, and erased if declined.
        for check in (self._from_bot, *self.checks, self._if_flooding):
            if verdict := await check(message):
                break
        else:
            verdict = await self.sheets(turn, message, self._if_addressed(message))
        if message.author.is_person and not message.from_bot:
            self._bot_turns.pop(message.room, None)
        elif message.from_bot and verdict and verdict.state is TurnState.DUE:
            self._bot_turns[message.room] += 1
        return verdict

    def why_held(self, turn: Turn) -> str:
        return next(filter(None, (hold(turn) for hold in self.holds)), "")

    def name_in(self, text: str) -> str:
        """The name or alias that the text calls it by, if any."""
        files, text = self._files, _LINK.sub(" ", text).casefold()
        settings = files.profile.settings
        own = (files.persona.name, settings.profile.display_name)
        names = (*own, *settings.aliases, files.folder.id)
        return next((name for name in names if says(text, name.casefold())), "")

    def if_named(self, text: str) -> Verdict | None:
        return Verdict(TurnState.DUE, f"named as {name}") if (name := self.name_in(text)) else None

    def _waiting(self, turn: Turn) -> str:
        is_waiting = self._places.standing(turn.place_id) is Standing.WAITING
        is_typed = turn.author and turn.author.is_person and turn.thread != SPOKEN
        return "until an operator accepts it" if is_waiting and is_typed else ""

    async def _from_bot(self, message: Message) -> Verdict | None:
        settings = self._files.profile.settings.discord
        if not message.from_bot:
            return None
        if message.author.user_id not in map(str, settings.allowed_bots):
            return Verdict(TurnState.HEARD, "sent by a bot")
        if self._bot_turns[message.room] >= settings.max_bot_turns:
            return Verdict(TurnState.HEARD, f"{settings.max_bot_turns} turns with bots in a row")
        return None

    async def _if_flooding(self, message: Message) -> Verdict | None:
        excess = self.flooding.count_message(message)
        return Verdict(TurnState.HEARD, f"flooding: {excess}") if excess else None

    def _if_addressed(self, message: Message) -> Verdict | None:
        if message.address:
            return Verdict(TurnState.DUE, message.address.value)
        by_a_bot = Verdict(TurnState.HEARD, "sent by a bot, to someone else")
        return self.if_named(message.text) or (by_a_bot if message.from_bot else None)
