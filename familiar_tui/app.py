"""The application: hosts one engine at a time in Textual's own loop.

Only what the picker needs is imported here. The engine loads behind the first paint.
"""

import asyncio
import logging
import time
import traceback
from collections import deque
from collections.abc import Iterable
from contextlib import AsyncExitStack
from importlib import import_module
from typing import TYPE_CHECKING

from rich.text import Text
from textual._styles_cache import StylesCache
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.message import Message
from textual.screen import Screen
from textual.worker import WorkerFailed

from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.errors import FamiliarError
from familiar_tui.screens.picker import Picker
from familiar_tui.signals import on_sigterm
from familiar_tui.theme import DAYLIGHT, LANTERN, chosen_theme, keep_theme

if TYPE_CHECKING:
    from familiar_engine.domain.ports import Clock
    from familiar_engine.engine import Engine

log = logging.getLogger(__name__)

# The panel is built afresh after a fault, unless there have been this many in this time.
_MOST_FAULTS = 3
_FAULTS_WITHIN_S = 60
_QUIT_ID = "quit-question"


class FamiliarApp(App[None]):
    TITLE = "Familiar"
    CSS_PATH = "app.tcss"
    BINDINGS = [Binding("ctrl+q", "quit", "quit", priority=True, tooltip="Stop and quit")]

    def __init__(
        self, data: DataFolder, familiar_id: str | None = None, clock: "Clock | None" = None
    ) -> None:
        super().__init__()
        self.data = data
        self.engine: Engine | None = None
        self._first_id = familiar_id
        self._clock = clock
        self._picker = Picker(data)
        self._hosting = AsyncExitStack()
        self._switching = asyncio.Lock()
        self._fault_times: deque[float] = deque(maxlen=_MOST_FAULTS)
        self._is_mending = False
        self.animation_level = "none"
        self.register_theme(LANTERN)
        self.register_theme(DAYLIGHT)
        self.theme = name if (name := chosen_theme(data)) in self.available_themes else LANTERN.name

    def get_default_screen(self) -> Picker:
        return self._picker

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        """The panel lists its own, with their keys."""
        if not screen.COMMANDS:
            yield SystemCommand("Change the theme", "", self.action_change_theme)
            yield SystemCommand("Quit", "", self.action_quit)

    def on_ready(self) -> None:
        self.watch(self, "theme", self._keep_theme, init=False)
        if not self.is_headless:
            on_sigterm(asyncio.get_running_loop(), self.exit)
        if self._first_id:
            self.open_familiar(self._first_id)
        else:
            self.run_worker(_load_panel())

    def on_picker_chosen(self, chosen: Picker.Chosen) -> None:
        self.open_familiar(chosen.familiar_id)

    def open_familiar(self, familiar_id: str) -> None:
        self.run_worker(self._switch_to(familiar_id))

    async def action_quit(self) -> None:
        """Asks first in a call, or with work unsaved. Quitting again is an answer."""
        if not self.engine or self.screen.id == _QUIT_ID:
            self.exit()
            return
        from familiar_tui.screens.dialog import Confirm
        from familiar_tui.screens.panel import Panel

        async def leave() -> None:
            self.exit()

        panel = next((each for each in self.screen_stack if isinstance(each, Panel)), None)
        cost, is_in_call = panel.cost_of_leaving() if panel else "", self.engine.calls.line
        if not cost and not is_in_call:
            self.exit()
            return
        question = Confirm("Quit in mid-call?" if is_in_call else "Quit?", cost, leave)
        question.id = _QUIT_ID
        self.push_screen(question)

    def action_change_theme(self) -> None:
        from familiar_tui.screens.themes import Themes

        self.push_screen(Themes(self))

    async def on_unmount(self) -> None:
        async with self._switching:
            await self._stop()

    async def _keep_theme(self, name: str) -> None:
        await asyncio.to_thread(keep_theme, self.data, name)

    async def _switch_to(self, familiar_id: str) -> None:
        async with self._switching:
            if self.engine and self.engine.files.folder.id == familiar_id:
                if len(self.screen_stack) == 1:
                    await self._show_panel(self.engine)
                return
            await self._picker.show_waking(familiar_id)
            await self._back_to_picker()
            await self._stop()
            try:
                await self._start(familiar_id)
            except FamiliarError as error:
                self._picker.show_failure(error)

    async def _start(self, familiar_id: str) -> None:
        await _load_panel()
        from familiar_engine.running import run_familiar

        folder = await asyncio.to_thread(self.data.open, familiar_id)
        running = run_familiar(self.data, folder, "the panel", clock=self._clock)
        self.engine = await self._hosting.enter_async_context(running)
        await self._show_panel(self.engine)

    async def _show_panel(self, engine: "Engine") -> None:
        from familiar_tui.screens.panel import Panel

        await self.push_screen(Panel(engine, self.data))

    async def _back_to_picker(self) -> None:
        while len(self.screen_stack) > 1:
            await self.pop_screen()
        # Textual's cache would keep the painted lines of a thousand closed widgets.
        StylesCache.get_inner_outer.cache_clear()

    async def _stop(self) -> None:
        self.engine = None
        await self._hosting.aclose()

    async def _dispatch_message(self, message: Message) -> None:
        """Every key's action runs in here, and an error would end the app's own message loop."""
        try:
            await super()._dispatch_message(message)
        except Exception as error:
            self._handle_exception(error)

    def _handle_exception(self, error: Exception) -> None:
        """Textual would exit, and take the familiar with it."""
        if isinstance(error, WorkerFailed) and isinstance(error.error, Exception):
            error = error.error
        if not self.engine or self._exit:
            super()._handle_exception(error)
            return
        self._exception = self._exception or error  # Only a test raises it, as it ends.
        log.error("The panel failed", exc_info=error)
        if not self._is_mending:
            self._is_mending = True
            self.run_worker(self._mend(error))

    def _fatal_error(self) -> None:
        """Textual's own traceback shows local variables, which hold keys and messages."""
        from familiar_engine.config.secrets import Secrets

        trace = "".join(traceback.format_exception(self._exception))
        self.panic(Text(Secrets(self.data.env_file).redact(trace)))

    async def _mend(self, error: Exception) -> None:
        """A widget whose handler failed is dead for good, so the whole screen is replaced."""
        times = self._fault_times
        async with self._switching:
            try:
                await self._back_to_picker()
            finally:
                self._is_mending = False
            if not self.engine:
                return
            if len(times) == _MOST_FAULTS and time.monotonic() - times[0] < _FAULTS_WITHIN_S:
                name, path = self.engine.name, self.engine.files.folder.log
                still = f"The panel keeps failing, but {name} is still running. See {path}."
                self._picker.show_failure(FamiliarError(still))
                return
            times.append(time.monotonic())
            await self._show_panel(self.engine)
            fault = f"The panel was reopened after a fault ({type(error).__name__}). See the Log."
            self.notify(fault, severity="error", markup=False, timeout=10)


async def _load_panel() -> None:
    await asyncio.to_thread(import_module, "familiar_tui.screens.panel")
