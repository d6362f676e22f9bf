"""Following the files costs what has changed in them."""

import pytest

from familiar_engine.config import files, stamps
from familiar_engine.config.secrets import Secrets
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.events import Events

ENTRY = '+++\nkeys = ["eel"]\n+++\n'


@pytest.fixture
def live(bare_home):
    for number in (1, 2):
        bare_home.write(f"channels/{number}.toml", 'mode = "full_rp"')
        bare_home.write(f"memory/lore/books/weir/{number}.md", f"{ENTRY}Eels.")
    return lambda: LiveFiles(bare_home.folder, Secrets(bare_home.data.env_file), Events())


async def test_only_what_changed_is_read_again(bare_home, live, monkeypatch):
    monkeypatch.setattr(stamps, "TICK_NS", 0)
    live, opened, open_path = live(), [], files.Path.open
    await live.lore()
    bare_home.write("channels/2.toml", 'mode = "imitate_voice"')
    bare_home.write("memory/lore/books/weir/1.md", f"{ENTRY}More eels.")
    monkeypatch.setattr(
        files.Path, "open", lambda path, *how: opened.append(path.name) or open_path(path, *how)
    )

    await live.reload([bare_home.folder.channels, bare_home.folder.lorebooks])

    assert opened == ["1.md", "2.toml"]
    assert live.profile.mode(2) == "imitate_voice"
    assert {entry.text for _, entry in (await live.lore()).entries} == {"Eels.", "More eels."}


async def test_the_echo_of_its_own_edit_is_not_announced(bare_home):
    events, heard = Events(), []
    events.listen(heard.append)
    live = LiveFiles(bare_home.folder, Secrets(bare_home.data.env_file), events)
    await live.edit(lambda: bare_home.write("character.md", "A lamp."))

    await live.reload([bare_home.folder.character], only_if_new=True)
    assert len(heard) == 1
    await live.reload([bare_home.write("character.md", "A torch.")], only_if_new=True)
    assert len(heard) == 2


def test_a_file_saved_a_moment_ago_is_never_taken_for_unchanged(bare_home):
    path = bare_home.write("character.md", "Two saves in one tick share their time.")

    assert stamps.stamp_of(path) != stamps.stamp_of(path)


@pytest.mark.parametrize("name", ["tavern.toml", "3.TOML", "3 .toml", "3.toml.txt"])
def test_a_sidecar_that_is_not_read_is_named(bare_home, live, name):
    path = bare_home.write(f"channels/{name}", 'mode = "full_rp"')

    assert [problem.path for problem in live().problems] == [path]
