"""The keys that work just now."""

from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from familiar_tui.widgets.text import MUTED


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
        self.update(Content("  ").join(keys.values()), layout=False)
