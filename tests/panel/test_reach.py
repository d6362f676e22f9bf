"""Every setting and every action can be reached, and says what it is."""

import tomllib

import pytest

from familiar_engine.config.rhythm_settings import Route, Schedule
from familiar_engine.config.schema import SettingError, settings_of
from familiar_engine.config.settings import Settings, Sidecar
from familiar_engine.config.shaping_settings import Subagent
from familiar_tui.screens.form import Form
from familiar_tui.screens.palette import Actions, SettingsByName
from tests.waiting import until

# These move about, as tab and the arrows do. The palette has the panel's "Go to" and "Quit".
MOVES = {"leave", "back", "page", "clear_filter", "stop_finding", "list", "in_pane"}


@pytest.mark.parametrize("model", [Settings, Sidecar, Schedule, Route, Subagent])
def test_each_setting_has_help_and_names_itself_in_a_refusal(model):
    for key, setting in settings_of(model).items():
        assert setting.help.strip(), key
        if setting.choices or "number" in setting.accepts:
            with pytest.raises(SettingError, match=f"^{key}: "):
                setting.parse("nonsense")


async def test_the_settings_menu_leads_to_a_field_for_each_setting(home, monkeypatch):
    async with home.panel(size=(80, 24)) as operator:
        await operator.press("escape", "comma")
        await operator.paste("retries")
        await operator.sees("Model calls")
        await operator.no_longer_sees("General")

        # Each form is built but not shown, which would take seconds in all.
        with monkeypatch.context() as patch, operator.app._context():
            patch.setattr(operator.app, "push_screen", (opened := []).append)
            for option in operator.app.screen._options:
                await option.choose()
            forms = [each for each in opened if isinstance(each, Form)]
            fields = [setting.key for form in forms for setting in form._fields]
        assert sorted(fields) == sorted(settings_of(Settings))


async def test_the_palette_offers_each_action_and_each_setting(home):
    async with home.panel(size=(80, 24)) as operator:
        panel = operator.app.screen
        offered = [hit.command.args async for hit in Actions(panel).discover()]
        for owner in (panel, *panel.panes):
            ours = [kind for kind in type(owner).__mro__ if "familiar_tui" in kind.__module__]
            has = {x[7:] for kind in ours for x in vars(kind) if x.startswith("action_")}
            if owner is panel:
                actions = [each[0] for each in offered if len(each) == 1]
            else:
                actions = [each[1].action for each in offered if each[0] is owner]
            assert has - MOVES <= {each.partition("(")[0] for each in actions}, owner

        finder = SettingsByName(panel)
        assert {hit.text async for hit in finder.search(" ")} == set(settings_of(Settings))

        await operator.press("ctrl+p")
        await operator.paste("llm.retries")
        await operator.sees(",  llm.retries")
        await operator.press("enter")
        await operator.sees("Settings: Model calls", "number from 0 to 10")
        await operator.paste("many")
        await operator.press("up")
        await operator.sees("llm.retries: use a whole number")
        await operator.press("down")
        await operator.enter("1")
        await until(lambda: operator.engine.settings.llm.retries == 1)
        assert tomllib.loads(home.read("character.toml"))["llm"] == {"retries": 1}

        await operator.no_longer_sees("Settings: Model calls")
        await operator.press("ctrl+p")
        await operator.paste("Answer all that is held")
        await operator.sees("a  Rhythm: Answer all")
        await operator.no_longer_sees("Live: ")
        await operator.press("enter")
        await operator.sees("Nothing waits", "That does not apply")
