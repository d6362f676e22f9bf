"""What can be done to a channel. Slash commands, panes and the shell all come here."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from familiar_engine.config import subscriptions
from familiar_engine.config.editing import change_sidecar
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.permissions import (
    is_operator,
    is_welcome,
    require_manager,
    require_steward,
    require_welcome,
)
from familiar_engine.conversation.recorder import Recorder
from familiar_engine.domain.chat import Caller, Message, Mode, Place, Standing, Turn, TurnState
from familiar_engine.domain.errors import FileError, NotAllowedError
from familiar_engine.rhythm.routes import SHUT_OUT, Routing, as_message, listens_in

log = logging.getLogger(__name__)

MAX_HELD_PER_DM = 50
_UNSUBSCRIBED = "unsubscribed before it answered"


class Channels:
    def __init__(self, files: LiveFiles, recorder: Recorder, inbox: Inbox) -> None:
        self._files = files
        self._profile = files.profile
        self._recorder = recorder
        self._history = recorder.history
        self._inbox = inbox
        self._followed: Routing | None = None
        self._at_the_door = asyncio.Lock()

    async def subscribe(self, place: Place) -> None:
        """Also accepts the place's server, or the DM and the messages that waited there."""
        await self._recorder.place(place)
        await self._files.edit(
            partial(subscriptions.subscribe, self._files.folder.subscriptions, place)
        )
        await self.follow_subscriptions()
        log.info("Subscribed to %s", place)

    async def recover_reply(
        self, reply: Turn, platform_ids: Sequence[str], answers: Sequence[Turn]
    ) -> None:
        """Stores one that a platform shows, and that a crash kept from being stored."""
        await self._recorder.reply(reply, platform_ids, answers)

    def listens(self, place: Place) -> bool:
        return listens_in(place, self._profile, self._history.places)

    def lets_in(self, message: Message) -> bool:
        """Where it listens by a route, that may be to some senders only."""
        return Routing.at(message.place, self._profile, self._history.places).lets_in(message)

    async def follow_subscriptions(self) -> None:
        """Ends waits, and replies under way, to suit subscriptions and routes, however edited."""
        before, now = self._followed, Routing.of(self._profile)
        self._followed = now
        if before == now:
            return
        places = self._history.places
        for place in list(places.known.values()):
            if places.standing(place.id) and await self._is_accepted(now, place):
                await self._recorder.standing(place, None)
                await self._inbox.answer_now(place.id, TurnState.HELD, "accepted by an operator")
            elif before and before.reaches(place) and not now.reaches(place):
                await self._fall_silent(place)

    async def unsubscribe(self, place: Place) -> None:
        listening = self._profile.subscriptions
        if place.id in listening.text_channels:
            await self._files.edit(
                partial(subscriptions.unsubscribe, self._files.folder.subscriptions, place)
            )
        elif listening.covers(place):
            raise NotAllowedError(f"This is heard through #{place.parent_name}. Unsubscribe there.")
        elif not self.listens(place):
            raise NotAllowedError("This channel is not subscribed.")
        if place.server_id is None or self.listens(place):
            # Otherwise the very next message would ask to be let in again, or come in by a route.
            await self._recorder.standing(place, Standing.LEFT)
            await self._fall_silent(place)
        await self.follow_subscriptions()
        log.info("Unsubscribed from %s", place)

    async def decline(self, place: Place) -> None:
        """Erases what was held there, and ignores the place until it is subscribed."""
        await self._history.turns.erase_held(place.id)
        await self._history.turns.scrub()
        await self._recorder.standing(place, Standing.DECLINED)

    async def leave_server(self, server_id: int, channel_ids: set[int]) -> None:
        path = self._files.folder.subscriptions
        await self._files.edit(partial(subscriptions.leave_server, path, server_id, channel_ids))

    async def set_voice_channel(self, place: Place | None) -> None:
        """The one that it joins whenever people are there."""
        await self._files.edit(
            partial(subscriptions.set_voice_channel, self._files.folder.subscriptions, place)
        )

    async def set_mode(self, place: Place, mode: Mode) -> None:
        await self._change(place, {}, mode=mode)

    async def set_backdrop(self, place: Place, before: str, backdrop: str) -> None:
        """Replaces `before`, and nothing newer. A blank one brings back the mode's instructions."""
        await self._change(place, {"backdrop": before}, backdrop=backdrop)

    async def change(self, place: Place, changes: Mapping[str, object]) -> None:
        """Sets any of a channel's keys. A blank one goes back to the familiar's."""
        await self._change(place, {}, **changes)

    def require_steward(self, caller: Caller, place: Place) -> None:
        require_steward(self._profile, caller, place)

    def require_welcome(self, caller: Caller, place: Place) -> None:
        require_welcome(self._profile, caller, place)

    async def ask_to_subscribe(self, caller: Caller, place: Place) -> bool:
        """Subscribes if the caller may. False means that the request waits for an operator."""
        if not is_operator(self._profile, caller):
            if place.server_id is not None:
                require_manager(caller)
            if not is_welcome(self._profile, place):
                if self._history.places.standing(place.id) is Standing.DECLINED:
                    raise NotAllowedError("The operator has declined.")
                await self._knock(caller, place)
                return False
        await self.subscribe(place)
        return True

    async def ask_to_unsubscribe(self, caller: Caller, place: Place) -> None:
        # Anyone may end their own DM.
        if place.server_id is not None:
            self.require_steward(caller, place)
        await self.unsubscribe(place)

    async def hear(self, caller: Caller, message: Message) -> None:
        """Passes on a chat platform's message if it is in a place where the familiar listens.

        What is said anywhere else is never stored.
        """
        place, from_operator = message.place, is_operator(self._profile, caller)
        message = replace(message, from_operator=from_operator, role_ids=caller.role_ids)
        if place.server_id is None:
            # One at a time, so that a burst keeps its order while its first message is let in.
            async with self._at_the_door:
                if self.lets_in(message) or await self._admits_dm(caller, message):
                    await self._inbox.receive(message)
        elif self.lets_in(message):
            await self._inbox.receive(message)
        elif message.address:
            log.info("Addressed in %s, which is not subscribed", place)
            is_new = not self._history.places.standing(place.id) and not self.listens(place)
            if is_new and is_welcome(self._profile, place) and not message.from_bot:
                await self._knock(caller, place)

    async def _is_accepted(self, routing: Routing, place: Place) -> bool:
        if self.listens(place):
            return True
        # Its next message subscribes it.
        held = await self._history.turns.in_state(place.id, TurnState.HELD)
        return any(t.author and routing.accepts_dm(as_message(t, place)) for t in held)

    async def _fall_silent(self, place: Place) -> None:
        await self._inbox.hush(place.id, _UNSUBSCRIBED)
        if self._history.places.standing(place.id) is not Standing.WAITING:
            held = await self._history.turns.in_state(place.id, TurnState.HELD)
            await self._inbox.settle(held, TurnState.HEARD, _UNSUBSCRIBED)

    async def _admits_dm(self, caller: Caller, message: Message) -> bool:
        place = message.place
        if self._history.places.standing(place.id) in SHUT_OUT:
            return False
        if is_operator(self._profile, caller) or Routing.of(self._profile).accepts_dm(message):
            try:
                await self.subscribe(place)
            except FileError as error:
                log.warning("A DM is answered, but not subscribed: %s", error)
            return True
        if len(await self._history.turns.in_state(place.id, TurnState.HELD)) >= MAX_HELD_PER_DM:
            log.warning("%s has %d messages waiting; no more are kept", place, MAX_HELD_PER_DM)
            return False
        await self._knock(caller, place)
        return True

    async def _knock(self, caller: Caller, place: Place) -> None:
        # The account's name is shown too, since anyone can take anyone's display name.
        by = f"{caller.author.label} ({caller.author.username})"
        await self._recorder.standing(place, Standing.WAITING, by)

    async def _change(self, place: Place, expected: dict[str, str], **changes: object) -> None:
        changes = {"channel_name": place.label, **changes}
        await self._files.edit(
            partial(change_sidecar, self._files.folder, place.id, changes, expected)
        )
