"""Wires one familiar together. The panel and the commands call what it holds."""

import asyncio
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from familiar_engine.cast.cast import Cast
from familiar_engine.config.editing import change_settings, change_text
from familiar_engine.config.identity import Identity
from familiar_engine.config.settings import Settings
from familiar_engine.context.card_fields import CardFields
from familiar_engine.context.continuity import Continuity
from familiar_engine.context.last_context import LastContext
from familiar_engine.context.prompt import Prompter
from familiar_engine.conversation.asides import Asides
from familiar_engine.conversation.cast.binding import CastBinding
from familiar_engine.conversation.cast.director import Director
from familiar_engine.conversation.cast.editing import CastEditing
from familiar_engine.conversation.cast.memories import CastMemories
from familiar_engine.conversation.cast.stage import Stage
from familiar_engine.conversation.channels import Channels
from familiar_engine.conversation.delivery.outlets import Outlets
from familiar_engine.conversation.flooding import Flooding
from familiar_engine.conversation.floor import Floor
from familiar_engine.conversation.gate import Gate
from familiar_engine.conversation.greetings import Greetings
from familiar_engine.conversation.idling import Idling
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.interjection import Interjections
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.recorder import Recorder
from familiar_engine.conversation.reply.replier import Replier
from familiar_engine.conversation.reply.writer import Writer
from familiar_engine.conversation.rhythm.echoes import Echoes
from familiar_engine.conversation.rhythm.keeper import Rhythm
from familiar_engine.conversation.rhythm.reach import Reach
from familiar_engine.conversation.second_takes import SecondTakes
from familiar_engine.conversation.tools.builtin import Builtins
from familiar_engine.conversation.tools.facts import FactTools
from familiar_engine.conversation.tools.own_settings import OwnSettings
from familiar_engine.conversation.tools.subagents import SubagentTools
from familiar_engine.conversation.tools.toolbox import Toolbox
from familiar_engine.conversation.tools.undoing import Undoing
from familiar_engine.domain.chat import CONSOLE, SPOKEN, TYPED, Place, Room
from familiar_engine.domain.events import Events, FilesChanged, Link, UpkeepChanged
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.tasks import Upkeep
from familiar_engine.logs import RecentLines
from familiar_engine.memory.mind import Mind
from familiar_engine.onboarding import Onboarding
from familiar_engine.platforms import console
from familiar_engine.platforms.discord.account import Account
from familiar_engine.platforms.discord.commands.cast import CastCommands
from familiar_engine.platforms.discord.commands.channels import ChannelCommands
from familiar_engine.platforms.discord.commands.greet import add_greet_command
from familiar_engine.platforms.discord.commands.takes import add_take_commands
from familiar_engine.platforms.discord.commands.twitch import add_twitch_commands
from familiar_engine.platforms.discord.connection import DiscordConnection
from familiar_engine.platforms.discord.incoming.senses import Senses
from familiar_engine.platforms.microphone.host import Microphone
from familiar_engine.platforms.twitch.connection import TwitchConnection
from familiar_engine.platforms.twitch.controls import TwitchControls
from familiar_engine.reading import memory_parts
from familiar_engine.store.history import History
from familiar_engine.voice.calls import Calls
from familiar_engine.voice.parts import CallParts
from familiar_engine.voice.timing import Meters


class Engine:
    """Its parts, layer by layer."""

    def __init__(
        self, files: LiveFiles, history: History, events: Events, recent: RecentLines, clock: Clock
    ) -> None:
        self.files = files
        self.profile = files.profile
        self.history = history
        self.events = events
        self.recent_log = recent
        self.clock = clock
        self.upkeep = Upkeep(clock, lambda: events.publish(UpkeepChanged()))
        self._files_changed = events.signal_for(FilesChanged)
        self.onboarding = Onboarding(files)
        self._recorder = Recorder(history, self.profile, events)
        self._build_memory()
        self._build_conversation()
        self._build_platforms()
        self._build_operations()
        self._plug_in()

    @property
    def name(self) -> str:
        return self.files.persona.name

    @property
    def settings(self) -> Settings:
        return self.profile.settings

    async def change_settings(self, changes: Mapping[str, object]) -> None:
        await self.files.edit(partial(change_settings, self.files.folder, changes))

    async def change_persona(self, path: Path, before: str, after: str) -> None:
        await self.files.edit(partial(change_text, path, before, after))

    async def fingerprint(self) -> str:
        """Of the key that signs its exports."""
        identity = await asyncio.to_thread(Identity, self.files.folder.path)
        return identity.public.fingerprint

    async def follow_files(self) -> None:
        """Brings what is running into line with the files, now and after each change."""
        while True:
            self._files_changed.clear()
            await self.channels.follow_subscriptions()
            await self._senses.follow_subscriptions()
            await self.cast.follow_files()
            # Beside the import of litellm, the two would hand Python's lock over at every file.
            await self.files.lore()
            await self._replier.warm_up(CONSOLE.id, TYPED)
            await self._files_changed.wait()

    def places_in_sight(self) -> dict[int, Place]:
        """Those with a history, and those that Discord lists."""
        listed = {each.place.id: each.place for each in self.discord.listings()}
        return self.history.places.known | listed

    def _build_memory(self) -> None:
        self._parts = memory_parts(self.files, self._recorder, self.events, self.clock)
        self.audiences, self.models = self._parts.audiences, self._parts.models
        self.mind = Mind(self._parts, lambda place_ids: self.inbox.floor.paused(place_ids))
        self.cast = Cast(self._parts)

    def _build_conversation(self) -> None:
        files, history, events, clock = self.files, self.history, self.events, self.clock
        self.last_context = LastContext(self._parts)
        self.prompter = Prompter(self.mind)
        self.toolbox = Toolbox(clock)
        self.asides = Asides(events)
        director = Director(self._parts, self.cast, self.asides)
        means = self.prompter, self.models, self.toolbox
        self._writer = Writer(files, director, *means, self.last_context, self.asides, events)
        self._undoing = Undoing(self._parts)
        self._replier = Replier(self._writer, self._recorder, self._undoing, events, clock)
        gate = Gate(files, history.places, Flooding(self.profile, events))
        interjections = Interjections(self._parts, gate, self.asides, self._is_present)
        floor = Floor(self._recorder, self._replier)
        self.inbox = Inbox(files, self._recorder, gate, interjections, floor)
        self.stage = Stage(self._parts, self.cast, director, self.inbox)
        self.channels = Channels(files, self._recorder, self.inbox)
        gate.sheets = self.stage.judge

    def _build_platforms(self) -> None:
        files, inbox, events, clock = self.files, self.inbox, self.events, self.clock
        self.console = console.Console(inbox, self.history.places, clock)
        call_parts = CallParts(
            files, inbox, self._recorder, self.models, Meters(), events, clock, self._is_capped
        )
        self.calls = Calls(call_parts, self._replier.warm_up)
        self.microphone = Microphone(self.profile, self.calls, clock)
        self._senses = Senses(self.mind, inbox.floor, self._is_capped)
        self.discord = DiscordConnection(
            files, self.channels, self.calls, self._senses, events, clock
        )
        self.account = Account(self.discord, self.profile, events, clock)
        stream = TwitchConnection(files, inbox, self._find_place, events, clock)
        self.twitch = TwitchControls(files, stream, events)
        inbox.floor.outlets = Outlets(self.calls, self.console, self.discord.outlet)

    def _build_operations(self) -> None:
        inbox, mind = self.inbox, self.mind
        self.takes = SecondTakes(inbox, mind, self._undoing, self.discord.outlet.retract)
        self.greetings = Greetings(self._parts, inbox)
        self.cast_editing = CastEditing(self.cast, self.profile)
        self.cast_binding = CastBinding(self.cast_editing, self.profile)
        reach = Reach(
            lambda: self.discord.status.link is Link.CONNECTED,
            lambda: [listing.place for listing in self.discord.listings()],
            lambda: call.place.id if (call := self.calls.call) and call.people else None,
            self.discord.members_in,
        )
        self.rhythm = Rhythm(self._writer, inbox, self.channels, self._undoing, mind, reach)
        self.idling = Idling(self._parts, lambda: bool(self.calls.call) or not inbox.is_idle)

    def _plug_in(self) -> None:
        """The rhythm has added its own."""
        self.mind.erasure.also.append(self.cast.erase)
        self._undoing.undoers.append(self.cast.amendments.undo_answers_to)
        self.prompter.sources[:0] = [
            CardFields(self._parts, self.files.lore).additions,
            self._senses.glimpses.additions,
            CastMemories(self.mind.recall.meaning).additions,
        ]
        self.prompter.sources += [Continuity(self.mind).additions, Echoes(self._parts).additions]
        self.toolbox.offers[:0] = [
            Builtins(self.mind, self.discord.outlet.react).offer,
            FactTools(self.cast, self._parts).offer,
        ]
        self.toolbox.offers += [
            OwnSettings(self._parts, self.rhythm.changes).offer,
            SubagentTools(self._writer).offer,
        ]
        cast = CastCommands(self.cast_editing, self.cast_binding, self._parts, self.stage.trigger)
        self.discord.command_sets += [
            ChannelCommands(self.profile, self.channels, self.last_context).add_to,
            cast.add_to,
            partial(add_take_commands, self.takes),
            partial(add_twitch_commands, self.twitch),
            partial(add_greet_command, self.greetings, self.cast),
        ]

    def _find_place(self, place_id: int) -> Place | None:
        return self.history.places.known.get(place_id) or self.places_in_sight().get(place_id)

    def _is_capped(self) -> bool:
        return self.rhythm.spend.is_capped

    def _is_present(self, room: Room) -> bool:
        if room.thread == SPOKEN:
            return bool(self.calls.call and self.calls.call.place.id == room.place_id)
        return self.channels.listens(self.history.places.known[room.place_id])
