"""The panel's two bars: its tabs, and the keys that work just now.

Textual's Tabs and Footer mount a widget for each item and restyle them at every switch, which
takes longer than drawing the pane. Its Footer never frees them, either.
"""

from collections.abc import Mapping

from textual.content import Content
from textual.screen import Screen

from familiar_tui.widgets.text import MUTED, Line, keyed, plain

_GAP = Content("  ")
_ACTIVE = "b $text-primary on $primary 25%"
# In a narrow terminal whole keys give way, but never help, which lists them all.
_FIRST_TO_GO = ("app.command_palette", "app.quit", "quit")


def tabs(actions: Mapping[str, str], active: int, gap: int = 2) -> Content:
    """Each label runs its action on a click. The active one takes in the spaces around it."""
    line, start = Content(f" {(' ' * gap).join(actions)} "), 1
    for index, (label, action) in enumerate(actions.items()):
        end = start + len(label)
        line = line.stylize(f"@click={action}", start, end)
        if index == active:
            line = line.stylize(_ACTIVE, start - 1, end + 1)
        else:
            line = line.stylize(f"not b {MUTED}", start, end)
        start = end + gap
    return line


class TabBar(Line):
    DEFAULT_CSS = "TabBar { background: $surface; }"

    def __init__(self, actions: Mapping[str, str], *shortcuts: Content) -> None:
        super().__init__()
        self.auto_links = False
        self._actions = actions
        self._shortcuts = shortcuts
        self._active = 0

    def activate(self, index: int) -> None:
        self._active = index
        self.on_resize()

    def on_resize(self) -> None:
        """Shortcuts give way to the tabs. Help lists them too."""
        width = self.size.width
        line = tabs(self._actions, self._active)
        if line.cell_length > width:
            line = tabs(self._actions, self._active, gap=1)
        line = line.highlight_regex(r"\d", style="$footer-key-foreground")
        shortcuts = _GAP.join(self._shortcuts).pad_right(1)
        spare = width - line.cell_length - shortcuts.cell_length
        self.show(line + shortcuts.pad_left(spare) if spare >= 0 else line)


class KeyBar(Line):
    DEFAULT_CSS = "KeyBar { dock: bottom; padding: 0 1; background: $footer-background; }"

    def __init__(self) -> None:
        super().__init__()
        # What is taking a while. The latest is shown before the keys.
        self._waits: list[str] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._show_keys)

    def on_resize(self) -> None:
        self._show_keys(self.screen)

    def begin_wait(self, doing: str) -> None:
        self._waits.append(doing)
        self.on_resize()

    def end_wait(self, doing: str) -> None:
        self._waits.remove(doing)
        if self.is_attached:
            self.on_resize()

    def _show_keys(self, screen: Screen[object]) -> None:
        waits = [plain(f" {doing}… ", _ACTIVE) for doing in self._waits[-1:]]
        keys: dict[str, Content] = {}
        for _, binding, enabled, _ in screen.active_bindings.values():
            if binding.show and binding.action not in keys:
                key, label = self.app.get_key_display(binding), binding.description
                press = f"app.simulate_key({binding.key!r})"
                keys[binding.action] = (
                    keyed(key, label, press) if enabled else plain(f"{key} {label}", MUTED)
                )
        spare = self.size.width + 2 - sum(x.cell_length + 2 for x in (*waits, *keys.values()))
        for action in (*_FIRST_TO_GO, *reversed([each for each in keys if each != "help"])):
            if spare < 0 and action in keys:
                spare += keys.pop(action).cell_length + 2
        self.show(_GAP.join([*waits, *keys.values()]))
