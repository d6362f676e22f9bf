"""The keys that work just now."""

from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from familiar_tui.widgets.text import MUTED

_GAP = Content("  ")
# In a narrow terminal whole keys give way, but never help, which lists them all.
_FIRST_TO_GO = ("app.command_palette", "app.quit", "quit")


class KeyBar(Static):
    """Textual's Footer mounts widgets at each change of focus, slowly, and never frees them."""

    DEFAULT_CSS = """
    KeyBar {
        dock: bottom; height: 1; padding-left: 1; background: $footer-background;
        text-wrap: nowrap; text-overflow: ellipsis; link-style: none;
    }
    """

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._show_keys)

    def on_resize(self) -> None:
        self._show_keys(self.screen)

    def _show_keys(self, screen: Screen[object]) -> None:
        keys: dict[str, Content] = {}
        for _, binding, enabled, _ in screen.active_bindings.values():
            if binding.show and binding.action not in keys:
                press = f"@click=app.simulate_key({binding.key!r})"
                keys[binding.action] = Content.assemble(
                    (
                        self.app.get_key_display(binding),
                        "b $footer-key-foreground" if enabled else MUTED,
                    ),
                    " ",
                    (binding.description, press if enabled else MUTED),
                )
        for action in (*_FIRST_TO_GO, *reversed([each for each in keys if each != "help"])):
            if _GAP.join(keys.values()).cell_length > self.size.width:
                keys.pop(action, None)
        self.update(_GAP.join(keys.values()), layout=False)
