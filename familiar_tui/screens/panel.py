"""The control panel of one running familiar."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Static, Tab, Tabs

from familiar_engine.config.files import read_text
from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.calls import Slot
from familiar_engine.engine import Engine
from familiar_engine.providers.embedded_servers import why_unavailable
from familiar_tui.panes.cast.pane import CastPane
from familiar_tui.panes.channels import ChannelsPane
from familiar_tui.panes.context.pane import ContextPane
from familiar_tui.panes.live import LivePane
from familiar_tui.panes.log import LogPane
from familiar_tui.panes.memory.pane import MemoryPane
from familiar_tui.panes.models import ModelsPane
from familiar_tui.panes.pane import Pane, PlacePane
from familiar_tui.panes.rhythm.pane import RhythmPane
from familiar_tui.panes.voice.pane import VoicePane
from familiar_tui.screens.dialog import TextEditor
from familiar_tui.screens.help import Help, actions_of
from familiar_tui.screens.picker import Picker
from familiar_tui.screens.profile_form import ProfileForm
from familiar_tui.screens.settings_form import SettingsMenu
from familiar_tui.screens.setup.screen import Setup
from familiar_tui.widgets.attempts import attempt
from familiar_tui.widgets.key_bar import KeyBar
from familiar_tui.widgets.status import StatusBar

PANES = (
    *(LivePane, ChannelsPane, ContextPane, ModelsPane, VoicePane),
    *(MemoryPane, CastPane, RhythmPane, LogPane),
)
_SHORTCUTS = (
    "[b $footer-key-foreground]^t[/] [@click=screen.setup]set-up[/]",
    "[b $footer-key-foreground]^o[/] [@click=screen.switch]switch[/]",
)


class Actions(Provider):
    """Offers the palette every action of the panel and of its panes."""

    async def discover(self) -> Hits:
        for name, run in self._actions():
            yield DiscoveryHit(name, run)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for name, run in self._actions():
            if score := matcher.match(name):
                yield Hit(score, matcher.highlight(name), run)

    def _actions(self) -> Iterator[tuple[str, Callable[[], object]]]:
        panel = self.screen
        assert isinstance(panel, Panel)
        for binding in actions_of(panel):
            yield binding.tooltip, partial(panel.run_action, binding.action)
        for pane in panel.panes:
            for binding in actions_of(pane):
                yield (
                    f"{pane.TITLE}: {binding.tooltip}",
                    partial(panel.run_in, pane, binding.action),
                )


class Panel(Screen[None]):
    DEFAULT_CSS = """
    Panel {
        #tabs { height: 1; background: $surface; }
        .shortcut { width: auto; padding: 0 1; link-style: none; }
        Tabs { width: 1fr; height: 1; }
        Tabs.narrow Tab { padding: 0 0 0 1; }
        Underline { display: none; }
        #tabs-list-bar, #tabs-scroll { height: 1; }
        Tab.-active { color: $text-primary; background: $primary 25%; text-style: bold; }
        & > ContentSwitcher { height: 1fr; }
    }
    """
    AUTO_FOCUS = ""
    COMMANDS = {Actions}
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
        Binding("ctrl+p", "app.command_palette", "menu", priority=True),
        Binding("question_mark,f1", "help", "help", tooltip="Show help"),
        Binding("ctrl+q", "app.quit", "quit", priority=True),
    ]

    def __init__(self, engine: Engine, data: DataFolder) -> None:
        super().__init__()
        self._engine = engine
        self._data = data
        self.panes: list[Pane] = [kind(engine) for kind in PANES]
        tabs = (Tab(f"{n} {pane.TITLE}", id=pane.id) for n, pane in enumerate(self.panes, 1))
        self._tabs = Tabs(*tabs)
        self._tabs.can_focus = False
        self._shortcuts = [Static(each, classes="shortcut") for each in _SHORTCUTS]
        self._switcher = ContentSwitcher(*self.panes, initial=self.panes[0].id)

    def compose(self) -> ComposeResult:
        yield StatusBar(self._engine)
        yield Horizontal(self._tabs, *self._shortcuts, id="tabs")
        yield self._switcher
        yield KeyBar()

    def on_mount(self) -> None:
        if why_unavailable(self._engine.models.targets(Slot.MAIN_PROSE)[0]):
            self.call_after_refresh(self.action_setup)

    def on_resize(self) -> None:
        """Shortcuts give way to the tabs. Help lists them too."""
        spare = self.size.width - sum(len(f" 1 {pane.TITLE} ") for pane in self.panes)
        self._tabs.set_class(spare < 0, "narrow")
        for shortcut, markup in zip(self._shortcuts, _SHORTCUTS, strict=True):
            spare -= Content.from_markup(f" {markup} ").cell_length
            shortcut.display = spare >= 0

    def on_tabs_tab_activated(self, activated: Tabs.TabActivated) -> None:
        activated.stop()
        self.action_show(self._tabs.active)

    def action_show(self, pane_id: str) -> None:
        self._show(self._switcher.get_child_by_id(pane_id, Pane))

    async def run_in(self, pane: Pane, action: str) -> None:
        self._show(pane)
        await pane.repaint()
        await pane.run_action(action)

    async def action_in_pane(self, action: str) -> None:
        """For a link in a pane, whose own widget does not have the pane's actions."""
        if pane := self._switcher.visible_content:
            await pane.run_action(action)

    def unsaved_work(self) -> str:
        """What leaving would lose, as a sentence, or nothing."""
        names = self.query_one(CastPane).unsaved_names()
        return f"Unsaved edits to {', '.join(names)} in Cast would be lost." if names else ""

    def action_setup(self) -> None:
        self.app.push_screen(Setup(self._engine))

    def action_switch(self) -> None:
        picker = Picker(self._data, self._engine.files.folder.id, warning=self.unsaved_work())
        self.app.push_screen(picker)

    def action_settings(self) -> None:
        self.app.push_screen(SettingsMenu(self._engine))

    def action_persona(self) -> None:
        async def edit() -> None:
            path = self._engine.files.persona_file
            before = await asyncio.to_thread(read_text, path)
            hint = f"This is {path.name}. It leads every prompt, followed by memory/self/."
            save = partial(self._engine.change_persona, path, before)
            self.app.push_screen(TextEditor(f"Who {self._engine.name} is", hint, before, save))

        attempt(self, edit)

    def action_profile(self) -> None:
        async def edit() -> None:
            fingerprint = await self._engine.fingerprint()
            self.app.push_screen(ProfileForm(self._engine, fingerprint))

        attempt(self, edit)

    def action_help(self) -> None:
        anywhere = [
            Binding("1", "", key_display=f"1-{len(PANES)}", tooltip="Go to a pane"),
            *(each for each in actions_of(self) if not each.action.startswith("show(")),
            Binding("ctrl+p", "", tooltip="Find any action, or change the theme"),
            *actions_of(self.app),
        ]
        here, *others = (
            (pane.TITLE, list(actions_of(pane)))
            for pane in sorted(self.panes, key=lambda each: not each.display)
        )
        self.app.push_screen(Help([here, ("Anywhere", anywhere), *others]))

    def _show(self, pane: Pane) -> None:
        leaving = self._switcher.visible_content
        if isinstance(pane, ContextPane) and isinstance(leaving, PlacePane):
            pane.place = leaving.place
        self._tabs.active = str(pane.id)
        self._switcher.current = pane.id
        if not pane.has_focus_within:
            pane.take_focus()
