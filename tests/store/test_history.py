"""history.db"""

import asyncio
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from familiar_engine.domain.chat import MAX_ID, Author, Message, Mode, Place, PlaceKind
from familiar_engine.domain.errors import FileError
from familiar_engine.store import migrations
from familiar_engine.store.history import open_history
from tests.standins.clock import START

TAVERN = Place(MAX_ID, PlaceKind.CHANNEL, "tavern", 5, "Inn")
HELLO = Message(TAVERN, Author("discord", "7", "ingrid", "Ingrid"), "hello", START, "100")
texts = st.text() | st.sampled_from(["'; DROP TABLE turns; --", ":text", "007", "a\0b"])
messages = st.builds(
    Message,
    st.sampled_from([TAVERN, Place(1, PlaceKind.DM, "ingrid")]),
    st.builds(Author, st.just("discord"), texts, texts, texts),
    texts,
    st.just(START),
)


async def store(path, *messages, familiar_id="wisp"):
    async with open_history(path, familiar_id) as history:
        for message in messages:
            await history.places.remember(message.place)
            await history.turns.add_message(message, Mode.FULL_RP)


async def stored(path, place=TAVERN, familiar_id="wisp"):
    async with open_history(path, familiar_id) as history:
        return [
            (turn.author, turn.text, turn.at) for turn in await history.turns.latest(place.id, 5)
        ]


def pragma(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(f"PRAGMA {sql}").fetchall()


@settings(max_examples=30)
@given(st.lists(messages, max_size=12))
def test_each_place_gives_back_its_own_latest_turns_unchanged(said):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "history.db"
        asyncio.run(store(path, *said))

        for place in {message.place for message in said}:
            there = [(each.author, each.text, each.sent_at) for each in said if each.place == place]
            assert asyncio.run(stored(path, place)) == there[-5:]


async def test_a_message_delivered_twice_is_stored_once(tmp_path):
    await store(tmp_path / "h.db", HELLO, HELLO, replace(HELLO, platform_id="101"))

    assert len(await stored(tmp_path / "h.db")) == 2


async def test_history_follows_a_renamed_folder(tmp_path):
    await store(tmp_path / "h.db", HELLO)

    assert len(await stored(tmp_path / "h.db", familiar_id="willow")) == 1


async def test_a_migration_is_applied_whole_or_not_at_all(tmp_path, monkeypatch):
    add_mood, fail_halfway = tmp_path / "mood.sql", tmp_path / "weather.sql"
    add_mood.write_text("ALTER TABLE turns ADD mood TEXT;")
    fail_halfway.write_text("ALTER TABLE turns ADD weather TEXT; no such statement;")
    await store(path := tmp_path / "h.db", HELLO)
    version = len(migrations.MIGRATIONS)
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, add_mood, fail_halfway])
    with pytest.raises(FileError):
        await stored(path)

    assert pragma(path, "user_version") == [(version + 1,)]
    assert pragma(path, "table_info(turns)")[-1][1] == "mood"
    migrations.MIGRATIONS.pop()
    assert len(await stored(path)) == 1


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: pragma(path, "user_version = 99"), "newer Familiar"),
        (lambda path: pragma(path, "application_id = 0"), "another program"),
        (lambda path: path.write_text("not a database at all " * 50), "restore a copy"),
    ],
)
async def test_a_file_that_it_cannot_use_is_refused_untouched(tmp_path, spoil, words):
    await store(path := tmp_path / "h.db", HELLO)
    spoil(path)
    before = path.read_bytes()

    with pytest.raises(FileError, match=words):
        await stored(path)
    assert path.read_bytes() == before
