import shutil
from pathlib import Path

import pytest

from tests.home import say


@pytest.mark.parametrize("kept", sorted(Path(__file__).parent.glob("*.zip")), ids=lambda p: p.stem)
async def test_it_opens_whole(home, llm, kept):
    shutil.rmtree(home.folder.path)
    shutil.unpack_archive(kept, home.folder.path)
    said = home.turns()
    async with home.running() as engine:
        assert [*engine.files.problems, *engine.cast.problems] == []
        assert [each.id for each in engine.settings.schedules] == ["morning", "tides", "game night"]
        assert [each.name for each in engine.cast.entities] == ["Wisp", "Old Tobias"]
        assert engine.profile.subscriptions.text_channels == {901}
        await say(engine, "Still there?")
        await engine.console.say("Tomas", "Who plays the viola?", engine.console.place(901))
        await engine.inbox.wait_until_idle()

    at_home, in_the_tavern = (each.text for each in llm.requests)
    for expected in ("A storm is on.", "mood: calm", "half past five"):
        assert expected in at_home
    assert "Ingrid plays the viola now." in in_the_tavern
    assert "bought a ring" not in in_the_tavern
    assert home.turns()[: len(said)] == said
    assert home.rows("SELECT count(*) FROM alarms") == home.rows("SELECT count(*) FROM erasures")
    assert home.rows("SELECT count(*) FROM alarms") == [(1,)]
