"""The control panel of one running familiar."""

import asyncio
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from familiar_engine.config.files import read_text
from familiar_engine.config.folders import DataFolder
from familiar_engine.engine import Engine
from familiar_tui.panes.cast.pane import CastPane
from familiar_tui.panes.channels.pane import ChannelsPane
from familiar_tui.panes.context.pane import ContextPane
from familiar_tui.panes.live import LivePane
from familiar_tui.panes.log import LogPane
from familiar_tui.panes.memory.pane import MemoryPane
from familiar_tui.panes.models import ModelsPane
from familiar_tui.panes.pane import Pane
from familiar_tui.panes.places import PlacePane
from familiar_tui.panes.rhythm.pane import RhythmPane
from familiar_tui.panes.voice.pane import VoicePane
from familiar_tui.screens.dialog import TextEditor
from familiar_tui.screens.help import Help, Troubles, actions_of
from familiar_tui.screens.palette import Actions, SettingsByName
from familiar_tui.screens.picker import Picker
from familiar_tui.screens.profile_form import ProfileForm
from familiar_tui.screens.settings_form import SettingsMenu
from familiar_tui.screens.setup.screen import Setup
from familiar_tui.widgets.attempts import attempt
from familiar_tui.widgets.bars import KeyBar, TabBar
from familiar_tui.widgets.status import StatusBar
from familiar_tui.widgets.text import keyed
from familiar_tui.widgets.troubles import why_no_model

PANES = (
    *(LivePane, ChannelsPane, ContextPane, ModelsPane, VoicePane),
    *(MemoryPane, CastPane, RhythmPane, LogPane),
)


class Panel(Screen[None]):
    ALLOW_IN_MAXIMIZED_VIEW = "KeyBar"
    AUTO_FOCUS = ""
    BLANK = True
    COMMANDS = {Actions, SettingsByName}
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (170, "-wide")]
    BINDINGS = [
        *(
            Binding(
                f"{n},alt+{n}",
                f"show({pane.TITLE.lower()!r})",
                show=False,
                tooltip=f"Go to {pane.TITLE}",
            )
            for n, pane in enumerate(PANES, 1)
        ),
        Binding("ctrl+t", "setup", show=False, tooltip="Set up the model, speech and Discord"),
        Binding("ctrl+o", "switch", show=False, tooltip="Switch familiar, or import a card"),
        Binding("comma", "settings", show=False, tooltip="Edit the settings"),
        Binding("p", "persona", show=False, tooltip="Edit the persona"),
        Binding("P", "profile", show=False, tooltip="Edit the profile, and see its key"),
        Binding("z", "zoom", show=False, tooltip="Enlarge this box, or put it back"),
        Binding("exclamation_mark", "troubles", show=False, tooltip="See all that is wrong"),
        Binding("ctrl+p", "app.command_palette", "menu", priority=True),
        Binding("question_mark,f1", "help", "help", tooltip="Show help"),
        Binding("ctrl+q", "app.quit", "quit", priority=True),
    ]

    def __init__(self, engine: Engine, data: DataFolder) -> None:
        super().__init__()
        self.engine = engine
        self.panes: list[Pane] = [kind(engine) for kind in PANES]
        self.pane = self.panes[0]
        self._data = data
        self._tabs = TabBar(
            {f"{n} {x.TITLE}": f"screen.show({x.id!r})" for n, x in enumerate(self.panes, 1)},
            keyed("^t", "set-up", "screen.setup"),
            keyed("^o", "switch", "screen.switch"),
        )
        self._status = StatusBar(engine, self._tabs)
        self._mounting = asyncio.Lock()

    def compose(self) -> ComposeResult:
        yield self._status
        yield self.pane
        yield KeyBar()

    def on_mount(self) -> None:
        # A long timer would keep a closed panel, and its engine, in memory until it was due.
        self.set_interval(1, self._tick)
        self.pane.take_focus()
        if why_no_model(self.engine):
            self.call_after_refresh(self.action_setup)
        self.call_after_refresh(self.run_worker, self._mount_the_rest)

    async def action_show(self, pane_id: str) -> None:
        await self._show(next(pane for pane in self.panes if pane.id == pane_id))

    async def run_in(self, pane: Pane, binding: Binding) -> None:
        await self._show(pane)
        pane.ready_for(binding.action.partition("(")[0])
        await pane.repaint()
        if not await self.app.run_action(binding.action, pane):
            self.notify("That does not apply just now.")

    async def action_in_pane(self, action: str, *parameters: str) -> None:
        """For a link in a pane, whose own widget does not have the pane's actions."""
        await self.app.run_action(("", action, parameters), self.pane)

    def cost_of_leaving(self) -> str:
        """What quitting or switching would lose, in sentences, or nothing."""
        cast = next(pane for pane in self.panes if isinstance(pane, CastPane))
        losses = []
        if names := cast.unsaved_names():
            losses.append(f"Unsaved edits to {', '.join(names)} in Cast would be lost.")
        if line := self.engine.calls.line:
            losses.append(f"That ends the call in {line.place.label}.")
        return " ".join(losses)

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)

    def action_troubles(self) -> None:
        self.app.push_screen(Troubles(self._status.troubles()))

    def action_setup(self) -> None:
        self.app.push_screen(Setup(self.engine))

    def action_switch(self) -> None:
        self.app.push_screen(Picker(self._data, self.engine.files.folder.id, self.cost_of_leaving))

    def action_settings(self) -> None:
        self.app.push_screen(SettingsMenu(self.engine))

    def action_persona(self) -> None:
        async def edit() -> None:
            path = self.engine.files.persona_file
            before = await asyncio.to_thread(read_text, path)
            hint = f"This is {path.name}. It leads every prompt, followed by memory/self/."
            save = partial(self.engine.change_persona, path, before)
            self.app.push_screen(TextEditor(f"Who {self.engine.name} is", hint, before, save))

        attempt(self, edit)

    def action_profile(self) -> None:
        async def edit() -> None:
            fingerprint = await self.engine.fingerprint()
            self.app.push_screen(ProfileForm(self.engine, fingerprint))

        attempt(self, edit)

    def action_help(self) -> None:
        anywhere = [
            Binding("1", "", key_display=f"1-{len(PANES)}", tooltip="Go to a pane"),
            *(each for each in actions_of(self) if not each.action.startswith("show(")),
            Binding("ctrl+p", "", tooltip="Find any action, or change the theme"),
            *actions_of(self.app),
        ]
        here, *others = ((pane.TITLE, list(actions_of(pane))) for pane in self.nearest_first())
        self.app.push_screen(Help([here, ("Anywhere", anywhere), *others]))

    def nearest_first(self) -> list[Pane]:
        return sorted(self.panes, key=lambda each: each is not self.pane)

    async def _show(self, pane: Pane) -> None:
        await self._have(pane)
        if self.maximized:
            self.minimize()
        if isinstance(pane, ContextPane) and isinstance(self.pane, PlacePane):
            pane.place = self.pane.place
        self.pane.display = False
        self.pane, pane.display = pane, True
        self._tabs.activate(self.panes.index(pane))
        if not pane.has_focus_within:
            pane.take_focus()

    def _tick(self) -> None:
        self._status.tick()
        self.pane.tick()

    async def _mount_the_rest(self) -> None:
        """One at a time, behind the first paint."""
        for pane in self.panes:
            await self._have(pane)

    async def _have(self, pane: Pane) -> None:
        if not pane.is_mounted:
            async with self._mounting:
                if not pane.is_mounted and self.is_running:
                    pane.display = False
                    await self.mount(pane)
