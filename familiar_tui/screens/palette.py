"""What the command palette offers: every action of the panel and its panes, and every setting."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from familiar_tui.screens.help import actions_of, key_of
from familiar_tui.screens.settings_form import SettingsForm
from familiar_tui.screens.settings_groups import groups
from familiar_tui.widgets.text import KEY, MUTED, plain

if TYPE_CHECKING:
    from familiar_tui.screens.panel import Panel

_KEY_WIDTH = 6


class Actions(Provider):
    async def discover(self) -> Hits:
        for key, name, run in self._actions():
            yield DiscoveryHit(_entry(key, plain(name)), run, name)

    async def search(self, query: str) -> Hits:
        """Scattered letters count only while no name holds the words as they were typed."""
        matcher, words = self.matcher(query), query.casefold().split()
        actions = list(self._actions())
        named = [each for each in actions if all(word in each[1].casefold() for word in words)]
        for key, name, run in named or actions:
            if score := matcher.match(name) or float(bool(named)):
                yield Hit(score, _entry(key, matcher.highlight(name)), run, name)

    def _actions(self) -> Iterator[tuple[str, str, Callable[[], object]]]:
        """Those of the pane in view come first."""
        panel, app = cast("Panel", self.screen), self.app
        anywhere = [
            *actions_of(panel),
            Binding("", "app.change_theme", tooltip="Change the theme"),
            Binding("", "app.screenshot", tooltip="Save a screenshot"),
            Binding("ctrl+q", "app.quit", tooltip="Quit"),
        ]
        for pane in panel.nearest_first():
            for each in actions_of(pane):
                name = f"{pane.TITLE}: {each.tooltip}"
                yield key_of(app, each), name, partial(panel.run_in, pane, each)
            for each in anywhere if pane is panel.pane else ():
                yield key_of(app, each), each.tooltip, partial(panel.run_action, each.action)


class SettingsByName(Provider):
    async def search(self, query: str) -> Hits:
        engine, words = cast("Panel", self.screen).engine, query.casefold().split()
        for prefix, settings in groups(type(engine.settings)).items():
            for setting in settings:
                if all(word in f"{setting.key} {setting.help}".casefold() for word in words):
                    entry = _entry(",", plain(setting.key) + plain(f"  {setting.help}", MUTED))
                    form = partial(SettingsForm.of_group, engine, prefix, setting.key)
                    # After the actions, and one that is named before one that is only described.
                    score = 0.2 if all(word in setting.key for word in words) else 0.1
                    yield Hit(score, entry, partial(self._open, form), setting.key)

    def _open(self, form: Callable[[], SettingsForm]) -> None:
        self.app.push_screen(form())


def _entry(key: str, name: Content) -> Content:
    return Content.assemble((f"{key:>{_KEY_WIDTH}}  ", KEY), name)
