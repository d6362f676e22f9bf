"""The profile's settings, with the familiar's key and whatever Discord has not taken yet."""

from collections.abc import Iterable

from textual.widget import Widget
from textual.widgets import Static

from familiar_engine.engine import Engine
from familiar_tui.screens.settings_form import SettingsForm
from familiar_tui.widgets.text import WARY, plain


class ProfileForm(SettingsForm):
    DEFAULT_CSS = "ProfileForm #key { margin-top: 1; }"

    def __init__(self, engine: Engine, fingerprint: str) -> None:
        super().__init__(engine, f"{engine.name}'s profile on Discord", "profile.")
        self._fingerprint = fingerprint
        self._troubles = dict(engine.account.troubles)

    def body(self) -> Iterable[Widget]:
        yield from super().body()
        for key, trouble in self._troubles.items():
            yield Static(plain(f"{key}: {trouble}", WARY))
        yield Static("The fingerprint of the key that signs its exports:", id="key", classes="hint")
        yield Static(plain(self._fingerprint))
