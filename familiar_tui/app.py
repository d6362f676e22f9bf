"""The application: hosts one engine at a time in Textual's own loop.

Only what the picker needs is imported here. The engine loads behind the first paint.
"""

import asyncio
from contextlib import AsyncExitStack
from importlib import import_module
from typing import TYPE_CHECKING

from textual.app import App
from textual.binding import Binding

from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.errors import FamiliarError
from familiar_tui.screens.picker import Picker
from familiar_tui.theme import LANTERN

if TYPE_CHECKING:
    from familiar_engine.domain.ports import Clock
    from familiar_engine.engine import Engine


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
        self.animation_level = "none"
        self.register_theme(LANTERN)
        self.theme = LANTERN.name

    def get_default_screen(self) -> Picker:
        return self._picker

    def on_ready(self) -> None:
        if self._first_id:
            self.open_familiar(self._first_id)
        else:
            self.run_worker(_load_panel())

    def on_picker_chosen(self, chosen: Picker.Chosen) -> None:
        self.open_familiar(chosen.familiar_id)

    def open_familiar(self, familiar_id: str) -> None:
        self.run_worker(self._switch_to(familiar_id))

    async def on_unmount(self) -> None:
        async with self._switching:
            await self._stop()

    async def _switch_to(self, familiar_id: str) -> None:
        async with self._switching:
            if self.engine and self.engine.files.folder.id == familiar_id:
                return
            await self._picker.show_waking(familiar_id)
            while len(self.screen_stack) > 1:
                await self.pop_screen()
            await self._stop()
            try:
                await self._start(familiar_id)
            except FamiliarError as error:
                self._picker.show_failure(error)

    async def _start(self, familiar_id: str) -> None:
        await _load_panel()
        from familiar_engine.engine import run_familiar
        from familiar_tui.screens.panel import Panel

        folder = await asyncio.to_thread(self.data.open, familiar_id)
        running = run_familiar(self.data, folder, "the panel", clock=self._clock)
        self.engine = await self._hosting.enter_async_context(running)
        await self.push_screen(Panel(self.engine, self.data))

    async def _stop(self) -> None:
        self.engine = None
        await self._hosting.aclose()


async def _load_panel() -> None:
    await asyncio.to_thread(import_module, "familiar_tui.screens.panel")
