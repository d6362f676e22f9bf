import io
import json
from dataclasses import replace
from datetime import timedelta

import pytest

from familiar_engine.config.files import new_file
from familiar_engine.domain.chat import (
    SPOKEN,
    Author,
    Message,
    Mode,
    Place,
    PlaceKind,
    Room,
    Turn,
    TurnState,
)
from familiar_engine.domain.errors import FamiliarError, FileError
from familiar_engine.domain.readers import OPEN, Grant, Readers
from familiar_engine.running import open_familiar
from familiar_engine.transfer.log_export import export_log
from tests.transfer.samples import TAVERN, line

SQUARE = Place(1, PlaceKind.CHANNEL, "square", 7, "Town", readers=OPEN)
PLACES = [
    SQUARE,
    replace(SQUARE, id=2, name="market"),
    replace(SQUARE, id=3, readers=Readers(Grant(everyone=False, allowed_roles=frozenset({5})))),
    replace(SQUARE, id=4, readers=Readers(adults_only=True)),
    replace(SQUARE, id=5, readers=None),
    replace(SQUARE, id=6, kind=PlaceKind.PRIVATE_THREAD, parent_id=1, parent_name="square"),
    Place(2**62 + 1, PlaceKind.DM, "ingrid_k"),
]
# Someone who has taken the name of the familiar that this will be imported into.
NAMESAKE = Author("discord", "99", "tomas", "Moth")


async def exported(engine, channel_id=None):
    out = io.BytesIO()
    await export_log(engine.mind.parts, out, channel_id, lambda *_: None)
    return out.getvalue()


async def store(engine, place, text, **more):
    await engine.history.places.remember(place)
    message = Message(place, NAMESAKE, text, more.pop("at", engine.clock.now()), **more)
    return await engine.history.turns.add_message(message, Mode.FULL_RP)


async def told(engine):
    return [
        (turn.room, turn.author, turn.text, turn.at)
        for place in PLACES
        for turn in sorted(await engine.history.turns.latest(place.id, 50), key=lambda t: t.thread)
    ]


async def test_a_round_trip_keeps_the_history_and_widens_nothing(idle, bring, bare_home):
    now = idle.clock.now()
    asked = [await store(idle, place, f"in {place.id}\n\u2028\x9bé") for place in PLACES]
    await store(idle, SQUARE, "aloud", thread=SPOKEN)
    await store(idle, SQUARE, "apart", thread="with-ann")
    await store(idle, SQUARE, "from a slow clock", at=now - timedelta(hours=1), platform_id="8")
    reply = Turn(0, SQUARE.id, None, "a long reply", now, TurnState.DELIVERED)
    await idle.history.turns.add_reply(reply, Mode.FULL_RP, ["20", "21"], asked[:1])
    log = await exported(idle)
    assert log.decode().replace("\n", "").isprintable()

    moth = bare_home.data.create("moth")
    async with open_familiar(bare_home.data, moth, "a test", bare_home.clock) as other:
        await bring(log, into=other)
        assert await told(other) == await told(idle)
        assert await exported(other) == log.replace(b'"Wisp"', b'"Moth"')
        assert other.audiences.of(Room(1)).sources == {Room(1), Room(2)}
        for room in (Room(place.id, thread) for place in PLACES for thread in ("", SPOKEN)):
            assert other.audiences.of(room).sources <= idle.audiences.of(room).sources
    assert not (await bring(log)).added


async def test_what_is_held_and_secrets_stay_behind(idle):
    await store(idle, SQUARE, "sk-very-secret-indeed")
    held = await store(idle, PLACES[-1], "let me in")
    await idle.history.turns.mark([held], TurnState.HELD, "")
    idle.files.secrets.save("SOME_KEY", "sk-very-secret-indeed")
    assert json.loads(await exported(idle))["text"] == "[secret]"


async def test_one_channel_is_exported_whole_across_pages(idle, bring):
    await bring(*map(line, range(1200)), line(1, channel=5))
    lines = (await exported(idle, TAVERN)).splitlines()
    assert [json.loads(each)["id"] for each in lines] == list(map(str, range(1200)))
    with pytest.raises(FamiliarError, match="no channel 404"):
        await exported(idle, 404)


def test_a_file_is_replaced_only_when_asked_and_only_whole(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text("before")
    with pytest.raises(FileError, match="--force"), new_file(path, overwrite=False):
        pass
    with pytest.raises(KeyboardInterrupt), new_file(path, overwrite=True) as out:
        out.write(b"half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["before"]


async def test_export_works_beside_a_running_familiar_and_import_does_not(
    bring, bare_home, tmp_path
):
    await bring(line(1))
    path = tmp_path / "out.jsonl"
    assert (await bare_home.shell("export", path)).out == f"Exported 1 turn to {path}.\n"
    assert json.loads(path.read_text())["text"] == "hello"
    assert path.stat().st_mode & 0o777 == 0o600
    refused = await bare_home.shell("import", path)
    assert (refused.code, refused.out) == (1, "")
    assert "in use by a test" in refused.err
