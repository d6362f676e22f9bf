"""Long texts and long lists, slow work, troubles, and the theme."""

import asyncio

import pytest

from familiar_tui.app import FamiliarApp
from familiar_tui.theme import chosen_theme
from familiar_tui.widgets import attempts
from tests.home import say
from tests.waiting import until


async def test_a_long_prompt_is_read_to_its_end_and_a_channel_found_by_name(home, inn):
    home.write("character.md", "The lamp has a long history. " * 500 + "It ends here.")
    for number in range(12):
        home.subscribe(inn.server.add_channel(f"wing-{number}"))
    async with home.panel(size=(80, 24)) as operator:
        await say(operator.engine, "hello")
        await operator.press("escape", "c")
        await operator.sees("The lamp has a long")
        await operator.press("y", "tab")
        assert "It ends here." in operator.app.clipboard
        operator.app.clear_notifications()
        await until(lambda: operator.app.focused.virtual_size.height > 250)
        await operator.press("end")
        await operator.sees("embarrassed")

        await operator.press("z")
        await operator.no_longer_sees("Channels")
        await operator.sees("embarrassed", "y copy")

        await operator.press("1", "slash")
        await operator.enter("cellar")
        await operator.sees("None matches")
        await operator.press("ctrl+u")
        await operator.enter("WING-11")
        await operator.sees("#wing-11 · The Last Ferry")


async def test_slow_work_says_so_and_all_troubles_can_be_read(home, monkeypatch):
    async def slowly(*_):
        await done.wait()
        done.clear()

    done = asyncio.Event()
    monkeypatch.setattr(attempts, "NOTICED_AFTER_S", 0)
    for number in range(1, 5):
        home.write(f"channels/{number}.toml", "mode = full_rp")
    async with home.panel(size=(80, 24)) as operator:
        await operator.sees("Press ! to read all 4")
        await operator.press("escape", "exclamation_mark")
        await operator.sees(*(f"{number}.toml" for number in range(1, 5)))

        monkeypatch.setattr(operator.engine.microphone, "preview", slowly)
        await operator.press("escape", "5", "v")
        await operator.sees("Previewing its voice…")
        done.set()
        await operator.no_longer_sees("Previewing")

        monkeypatch.setattr(operator.engine.takes, "new_scene", slowly)
        await operator.press("1", "n")
        pressing = asyncio.create_task(operator.press("y"))
        await operator.sees("Start a new scene", "Working…")
        done.set()
        await pressing
        await operator.no_longer_sees("Start a new scene")


async def test_a_closed_editor_is_let_go_and_the_theme_is_remembered(bare_home):
    async with bare_home.panel(None) as operator:
        watchers = vars(operator.app)["__watchers"]["theme"]
        await operator.press("n")
        await operator.sees("A new familiar")
        editor = operator.app.screen.query_one("Editor")
        assert editor in dict(watchers)
        await operator.press("escape")
        await until(lambda: editor not in dict(watchers))

        operator.app.action_change_theme()
        await operator.sees("dark, in use")
        await operator.press("down")
        await until(lambda: operator.app.theme == "daylight")
        await operator.press("escape")
        await until(lambda: operator.app.theme == "lantern")

        operator.app.action_change_theme()
        await operator.sees("dark, in use")
        await operator.paste("nord")
        await until(lambda: operator.app.theme == "nord")
        await operator.press("ctrl+u")
        await operator.enter("dayl")
        await operator.no_longer_sees("Choose")
        await until(lambda: chosen_theme(bare_home.data) == "daylight")
    assert FamiliarApp(bare_home.data).theme == "daylight"


@pytest.mark.parametrize(
    ("saved", "theme"),
    [(b"\xef\xbb\xbf Nord \r\n", "nord"), (b"no such", "lantern"), (b"\xff", "lantern")],
)
def test_a_theme_written_by_hand(bare_home, saved, theme):
    (bare_home.data.path / "theme.txt").write_bytes(saved)
    assert FamiliarApp(bare_home.data).theme == theme
