"""Long texts and long lists, slow work, troubles, and the theme."""

import asyncio

import pytest
from textual.widgets.text_area import WrappedDocument

from familiar_tui.app import FamiliarApp
from familiar_tui.screens.blurb import blurb_of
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


async def test_a_long_persona_is_wrapped_to_its_end_at_each_size_and_saved_whole(home):
    persona = "".join(f"{n}. {'The lamp is old. ' * 50}\n\n" for n in range(60)) + "It ends here."
    home.write("character.md", persona)

    def is_wrapped():
        editor = operator.app.focused
        at_once = WrappedDocument(editor.document, editor.wrap_width)
        return editor.wrapped_document.height == editor.virtual_size.height == at_once.height

    async with home.panel(size=(80, 24)) as operator:
        await operator.press("escape", "p")
        await operator.sees("0. The lamp")
        await operator.paste("Hm.\n")
        await until(is_wrapped)
        await operator.pilot.resize_terminal(120, 36)
        await operator.sees("^o switch")  # Behind the dialog.
        await until(lambda: operator.app.focused.wrap_width > 90 and is_wrapped())
        await operator.press("ctrl+s")
        await operator.no_longer_sees("Who Wisp is")
    assert home.read("character.md").strip() == f"Hm.\n{persona}"


async def test_a_thread_hangs_only_from_its_own_channel(home, inn):
    porch = inn.cellar.add_thread("porch")
    home.subscribe(porch)
    async with home.panel() as operator:
        await operator.sees("│ porch")
        await operator.engine.channels.subscribe(operator.engine.places_in_sight()[inn.cellar.id])
        await operator.sees("└ porch")


@pytest.mark.parametrize(
    ("persona", "blurb"),
    [
        ("# Ada\r\n\r\nYou are a *lighthouse* cat.", "a lighthouse cat."),
        ("{{Char}} keeps {{ user }}'s bees.{{// a note}}", "*Ada* keeps someone's bees."),
        ("<p><BOT> is <b>shy</b></p>", "*Ada* is shy"),
        ("![a cat](http://x/y.png)\n---\n- A [cat](http://x), 3 < 4", "A cat, 3 < 4"),
        ('[Personality= "warm", "dry"]', "Personality= warm, dry"),
        ("# Only a heading", "Only a heading"),
    ],
)
def test_the_picker_gives_a_persona_in_plain_words(persona, blurb):
    assert blurb_of(persona, "*Ada*") == blurb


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
