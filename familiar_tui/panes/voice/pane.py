"""The call: who is in it, what is being said, and where each reply's time went."""

import asyncio
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from familiar_engine.domain.chat import CONSOLE, SPOKEN, Place, PlaceKind
from familiar_engine.domain.events import (
    DraftChanged,
    Event,
    FilesChanged,
    TurnRecorded,
    VoiceChanged,
)
from familiar_engine.engine import Engine
from familiar_engine.platforms.microphone.devices import require_devices
from familiar_engine.platforms.microphone.host import HostLine
from familiar_tui.panes.pane import Pane
from familiar_tui.panes.places import choose_place
from familiar_tui.panes.voice.readouts import latency_lines, link_paragraphs, people_lines
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.settings_form import SettingsForm
from familiar_tui.screens.setup.screen import Setup
from familiar_tui.screens.setup.speech_step import SpeechStep
from familiar_tui.widgets.attempts import attempt
from familiar_tui.widgets.lines import Lines
from familiar_tui.widgets.page import Page
from familiar_tui.widgets.stack import Stack
from familiar_tui.widgets.text import entitle, one_line
from familiar_tui.widgets.transcript import Transcript

_TURNS_SHOWN = 60
_LEVELS_EVERY_S = 0.125
_IDLE = (
    "No call. Press t to talk on this machine, or j to join a Discord voice channel. "
    "Press d to choose the microphone and speakers, or k for speech keys and models."
)


class VoicePane(Pane):
    DEFAULT_CSS = """
    VoicePane {
        layout: horizontal;
        #talk { width: 1fr; }
        #people { height: auto; overflow-y: hidden; }
        Transcript { height: 1fr; }
        #figures { width: 38%; min-width: 34; max-width: 64; }
        #latency { height: auto; overflow-y: hidden; }
        #link { height: 1fr; }
    }
    """
    TITLE = "Voice"
    PAUSE_S = 0.15
    BINDINGS = [
        Binding("t", "talk", "talk", tooltip="Start a call on this machine's microphone"),
        Binding("j", "join", "join", tooltip="Join a Discord voice channel"),
        Binding("x", "hang_up", "hang up", tooltip="End the call"),
        Binding("space", "push", "open mic", tooltip="Open or close the microphone (push to talk)"),
        Binding("e", "edit('Speaking', 'tts.')", "voice", tooltip="Choose its voice"),
        Binding("v", "preview", "preview", tooltip="Hear its voice on this machine"),
        Binding(
            "h", "edit('Hearing', 'voice.')", "hearing", tooltip="Edit hearing and turn taking"
        ),
        Binding("d", "devices", show=False, tooltip="Choose the microphone and speakers"),
        Binding("k", "keys", show=False, tooltip="Enter speech keys, or fetch speech models"),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._people = Lines("Call", id="people")
        self._transcript = Transcript(engine, "Transcript")
        self._latency = Lines("Last turn", id="latency")
        self._link = Page("Line", id="link")
        self._place: Place | None = None
        self._draft: DraftChanged | None = None
        self._was_in_call = False

    def compose(self) -> ComposeResult:
        yield Stack(self._people, self._transcript, id="talk")
        yield Stack(self._latency, self._link, id="figures")

    def on_mount(self) -> None:
        self._levels = self.set_interval(_LEVELS_EVERY_S, self._paint_people, pause=True)

    def on_hide(self) -> None:
        self._levels.pause()

    def tick(self) -> None:
        if self.engine.calls.line:
            self._paint_link()

    def on_resize(self) -> None:
        self.invalidate()

    def take_focus(self) -> None:
        self._transcript.focus()

    def hear(self, event: Event) -> None:
        if line := self.engine.calls.line:
            self._place = line.place
        if isinstance(event, DraftChanged) and line and event.place_id == line.place.id:
            self._draft = event if event.status else None
            self.invalidate()
        elif isinstance(event, VoiceChanged | FilesChanged) or (
            isinstance(event, TurnRecorded) and event.turn.thread == SPOKEN
        ):
            self.invalidate()

    def would_delay_a_reply(self) -> bool:
        call = self.engine.calls.call
        return bool(call and call.is_about_to_speak)

    async def paint(self) -> None:
        line = self.engine.calls.line
        self._place = line.place if line else self._place
        if self._place:
            turns = await self.engine.history.turns.latest(self._place.id, _TURNS_SHOWN)
            self._transcript.turns = [turn for turn in turns if turn.thread == SPOKEN]
        self._transcript.present(
            self._draft if line else None, "Listening." if line else _IDLE, to_end=False
        )
        where = "" if not line else "This machine" if line.place == CONSOLE else line.place.label
        entitle(self._people, one_line(where or "Call"))
        self._latency.set_lines(latency_lines(self.engine, self._latency.room))
        self._paint_people()
        self._paint_link()
        (self._levels.resume if line and self.display else self._levels.pause)()
        if bool(line) != self._was_in_call:
            self._was_in_call = bool(line)
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        line = self.engine.calls.line
        if action == "push":
            return isinstance(line, HostLine) and line.is_push_to_talk
        return {"talk": not line, "join": not line, "hang_up": bool(line)}.get(action, True)

    def action_talk(self) -> None:
        attempt(self, self.engine.microphone.call, "Starting the call")

    def action_join(self) -> None:
        async def join(place: Place) -> None:
            attempt(self, partial(self.engine.discord.calls.join, place.id), "Joining")

        places = [
            each.place
            for each in self.engine.discord.listings()
            if each.place.kind is PlaceKind.VOICE
        ]
        if not places:
            self.notify("It sees no voice channel. Connect Discord in set-up (^t).")
            return
        hint = "It is there whenever people are."
        self.app.push_screen(choose_place("Join a voice channel", places, join, hint))

    def action_hang_up(self) -> None:
        is_here = isinstance(self.engine.calls.line, HostLine)
        end = self.engine.calls.end if is_here else self.engine.discord.calls.leave
        attempt(self, end, "Hanging up")

    def action_push(self) -> None:
        if isinstance(line := self.engine.calls.line, HostLine):
            line.is_pushed = not line.is_pushed

    def action_edit(self, title: str, prefix: str) -> None:
        self.app.push_screen(SettingsForm(self.engine, title, prefix))

    def action_preview(self) -> None:
        text = f"Hello. I am {self.engine.name}, and this is how I sound."
        attempt(self, partial(self.engine.microphone.preview, text), "Previewing its voice")

    def action_devices(self) -> None:
        def option(way: str, label: str, name: str) -> Option:
            change = partial(self.engine.change_settings, {f"voice.{way}_device": name})
            in_use = getattr(self.engine.settings.voice, f"{way}_device") == name
            return Option(label + ", in use" * in_use, name or "the system's default", change)

        async def choose() -> None:
            devices = await asyncio.to_thread(require_devices)
            inputs = ["", *(each.name for each in devices if each.is_input)]
            outputs = ["", *(each.name for each in devices if each.is_output)]
            options = [option("input", "Microphone", name) for name in inputs]
            options += [option("output", "Speakers", name) for name in outputs]
            self.app.push_screen(Choose("Devices", options, hint="Used from the next call."))

        attempt(self, choose, "Looking for devices")

    def action_keys(self) -> None:
        self.app.push_screen(Setup(self.engine, SpeechStep))

    def _paint_people(self) -> None:
        most_lines = max(3, self.size.height // 2 - 2)
        self._people.set_lines(people_lines(self.engine, self._people.room, most_lines))

    def _paint_link(self) -> None:
        self._link.show(link_paragraphs(self.engine), keep_place=True)
