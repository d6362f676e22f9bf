"""Starts, wires and stops one familiar. The panel and the commands call what it holds."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from familiar_engine.cast.cast import Cast
from familiar_engine.config.editing import change_settings, change_text
from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.lock import hold
from familiar_engine.config.secrets import Secrets
from familiar_engine.config.settings import Settings
from familiar_engine.context.card_fields import CardFields
from familiar_engine.context.last_context import LastContext
from familiar_engine.context.prompt import Prompter
from familiar_engine.conversation.asides import Asides
from familiar_engine.conversation.cast_binding import CastBinding
from familiar_engine.conversation.cast_editing import CastEditing
from familiar_engine.conversation.channels import Channels
from familiar_engine.conversation.directing import Director
from familiar_engine.conversation.flooding import Flooding
from familiar_engine.conversation.floor import Floor
from familiar_engine.conversation.gate import Gate
from familiar_engine.conversation.greetings import Greetings
from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.interjection import Interjections
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.record import Recorder
from familiar_engine.conversation.rhythm_keeper import Rhythm
from familiar_engine.conversation.rhythm_reach import Reach
from familiar_engine.conversation.second_takes import SecondTakes
from familiar_engine.conversation.stage import Stage
from familiar_engine.conversation.tools.builtin import Builtins
from familiar_engine.conversation.tools.facts import FactTools
from familiar_engine.conversation.tools.toolbox import Toolbox
from familiar_engine.conversation.turn import Replier
from familiar_engine.conversation.writing import Writer
from familiar_engine.domain import unplatformed
from familiar_engine.domain.chat import CONSOLE, SPOKEN, TYPED, Place, Room
from familiar_engine.domain.events import Event, Events, FilesChanged, Link, UpkeepChanged
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.tasks import Upkeep
from familiar_engine.logs import RecentLines, keep_log
from familiar_engine.memory.audiences import Audiences
from familiar_engine.memory.mind import Mind
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.onboarding import Onboarding
from familiar_engine.platforms import console
from familiar_engine.platforms.discord import translate
from familiar_engine.platforms.discord.cast_commands import CastCommands
from familiar_engine.platforms.discord.connection import DiscordConnection
from familiar_engine.platforms.discord.greet_command import add_greet_command
from familiar_engine.platforms.discord.presence import show_sleep
from familiar_engine.platforms.discord.senses import Senses
from familiar_engine.platforms.discord.take_commands import add_take_commands
from familiar_engine.platforms.discord.twitch_commands import add_twitch_commands
from familiar_engine.platforms.microphone.host import Microphone
from familiar_engine.platforms.twitch.connection import TwitchConnection
from familiar_engine.platforms.twitch.controls import TwitchControls
from familiar_engine.providers.models import Models
from familiar_engine.shaping import Shaping
from familiar_engine.store.history import History, open_history
from familiar_engine.voice.calls import Calls
from familiar_engine.voice.parts import CallParts
from familiar_engine.voice.timing import Meters

log = logging.getLogger(__name__)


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
        self.onboarding = Onboarding(files)
        self._recorder = Recorder(history, self.profile, events)
        self.models = Models(self.profile, files.secrets, clock, meter=self._recorder)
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

    async def follow_files(self) -> None:
        """Brings what is running into line with the files, now and after each change."""
        changed = asyncio.Event()

        def note(event: Event) -> None:
            if isinstance(event, FilesChanged):
                changed.set()

        self.events.listen(note)
        try:
            while True:
                changed.clear()
                await self.channels.follow_subscriptions()
                await self._senses.follow_subscriptions()
                await self.cast.follow_files()
                await self._replier.warm_up(CONSOLE.id, TYPED)
                await changed.wait()
        finally:
            self.events.ignore(note)

    def places_in_sight(self) -> dict[int, Place]:
        """Those with a history, and those that Discord lists."""
        listed = {each.place.id: each.place for each in self.discord.listings()}
        return self.history.places.known | listed

    def _build_memory(self) -> None:
        self.audiences = Audiences(self.history.places, self.profile)
        self._parts = MemoryParts(
            self.profile,
            self.files.secrets,
            lambda: self.files.persona,
            self.history,
            self.audiences,
            self.models,
            self.events,
            self.clock,
        )
        self.mind = Mind(self._parts, lambda place_ids: self.inbox.floor.paused(place_ids))
        self.cast = Cast(self._parts)

    def _build_conversation(self) -> None:
        files, history, events, clock = self.files, self.history, self.events, self.clock
        self.last_context = LastContext(files.folder, history.last_prompts, events)
        self.prompter = Prompter(self.mind)
        self.toolbox = Toolbox(clock)
        self.asides = Asides(events)
        director = Director(self._parts, self.cast, self.asides)
        means = self.prompter, self.models, self.toolbox
        self._writer = Writer(files, director, *means, self.last_context, self.asides, events)
        self._replier = Replier(self._writer, self._recorder, events, clock)
        gate = Gate(files, history.places)
        interjections = Interjections(
            files, history.turns, gate, self.models, self.asides, clock, self._is_present
        )
        floor = Floor(self.profile, history, self._replier)
        self.inbox = Inbox(files, self._recorder, gate, interjections, floor)
        self.stage = Stage(self._parts, self.cast, director, self.inbox)
        self.channels = Channels(files, self._recorder, self.inbox)
        flooding = Flooding(self.profile, events)
        gate.checks.append(flooding.check)
        gate.count_request = flooding.count_request
        gate.sheets = self.stage.judge

    def _build_platforms(self) -> None:
        files, inbox, events, clock = self.files, self.inbox, self.events, self.clock
        self.console = console.Console(inbox, self.history.places, clock)
        call_parts = CallParts(files, inbox, self._recorder, self.models, Meters(), events, clock)
        self.calls = Calls(call_parts, self._replier.warm_up)
        self.microphone = Microphone(self.profile, self.calls, clock)
        self._senses = Senses(self.mind, inbox.floor)
        self.discord = DiscordConnection(
            files, self.channels, self.last_context, self.calls, self._senses, events, clock
        )
        stream = TwitchConnection(files, inbox, self._find_place, events, clock)
        self.twitch = TwitchControls(files, stream, events)
        inbox.floor.outlets = {
            SPOKEN: self.calls,
            unplatformed.PLATFORM: self.console,
            translate.PLATFORM: self.discord.outlet,
        }

    def _build_operations(self) -> None:
        inbox, mind = self.inbox, self.mind
        self.takes = SecondTakes(inbox, mind, self.discord.outlet.retract)
        self.greetings = Greetings(self._parts, inbox)
        self.cast_editing = CastEditing(self.cast, self.profile)
        self.cast_binding = CastBinding(self.cast_editing, self.profile)
        reach = Reach(
            lambda: self.discord.status.link is Link.CONNECTED,
            lambda: [listing.place for listing in self.discord.listings()],
            lambda: call.place.id if (call := self.calls.call) and call.people else None,
        )
        self.rhythm = Rhythm(self._writer, inbox, self.channels, self.takes, mind, reach)
        self.shaping = Shaping(
            self._writer, inbox, mind, self.rhythm, self.discord, lambda: bool(self.calls.call)
        )

    def _plug_in(self) -> None:
        """Rhythm and Shaping add their own."""
        self.mind.erasure.also.append(self.cast.erase)
        self.takes.undoers.append(self.cast.undo_tools)
        self.prompter.sources[:0] = [
            CardFields(self._parts, self.files.lore).additions,
            self._senses.glimpses.additions,
        ]
        self.toolbox.offers[:0] = [
            Builtins(self.mind, self.discord.outlet.react).offer,
            FactTools(self.cast, self._parts).offer,
        ]
        cast = CastCommands(self.cast_editing, self.cast_binding, self._parts, self.stage.trigger)
        self.discord.command_sets += [
            cast.add_to,
            partial(add_take_commands, self.takes),
            partial(add_twitch_commands, self.twitch),
            partial(add_greet_command, self.greetings),
        ]

    def _find_place(self, place_id: int) -> Place | None:
        return self.history.places.known.get(place_id) or self.places_in_sight().get(place_id)

    def _is_present(self, room: Room) -> bool:
        if room.thread == SPOKEN:
            return bool(self.calls.call and self.calls.call.place.id == room.place_id)
        return self.channels.listens(self.history.places.known[room.place_id])


@asynccontextmanager
async def open_familiar(
    data: DataFolder, folder: FamiliarFolder, holder: str | None, clock: Clock | None = None
) -> AsyncIterator[Engine]:
    """The engine with nothing running, for a command that does one job.

    `holder` names this process to any other that wants the same familiar. With None it takes
    no lock, and must only read.
    """
    events, clock = Events(), clock or Clock()
    async with AsyncExitStack() as opened:
        if holder:
            opened.enter_context(hold(folder, holder))
        files = await asyncio.to_thread(lambda: LiveFiles(folder, Secrets(data.env_file), events))
        recent = opened.enter_context(keep_log(folder.log, files.secrets, clock))
        history = await opened.enter_async_context(open_history(folder.history, folder.id))
        engine = Engine(files, history, events, recent, clock)
        opened.push_async_callback(engine.models.close)
        opened.push_async_callback(engine.mind.recall.close)
        await engine.cast.load()  # Before an interrupted erasure is finished.
        await engine.rhythm.load()
        opened.push_async_callback(engine.rhythm.close)
        await engine.mind.load(read_only=not holder)
        if holder:
            await history.places.remember(CONSOLE)
        yield engine


@asynccontextmanager
async def run_familiar(
    data: DataFolder,
    folder: FamiliarFolder,
    holder: str,
    *,
    on_discord: bool = True,
    clock: Clock | None = None,
) -> AsyncIterator[Engine]:
    async with open_familiar(data, folder, holder, clock) as engine, AsyncExitStack() as running:
        await engine.inbox.note_interrupted()
        log.info("%s started", folder.id)
        for problem in engine.files.problems:
            log.warning("%s", problem)

        # Undone in reverse: nothing new arrives, then replies end, then their models.
        tasks = engine.upkeep
        running.push_async_callback(engine.inbox.close)
        running.push_async_callback(engine.stage.close)
        running.push_async_callback(engine.calls.end)
        running.push_async_callback(engine.rhythm.close)
        running.push_async_callback(tasks.cancel)
        # Ends first, so that a full disk cannot hold up the stop.
        patience = engine.history.connection.patient(partial(tasks.report, "The database"))
        await running.enter_async_context(patience)
        tasks.keep(engine.files.watch, "Watching the files")
        tasks.keep(engine.follow_files, "Following the files")
        engine.mind.start(tasks)
        engine.shaping.start(tasks)
        tasks.keep(engine.rhythm.run, "Keeping time")
        if on_discord:
            tasks.keep(engine.discord.run, "The connection to Discord")
            tasks.keep(engine.twitch.connection.run, "The connection to Twitch")
            tasks.start(show_sleep(engine.discord, engine.rhythm.sleep, engine.events), "Presence")
        yield engine
