"""Recall by words. The embedding model has tests of its own."""

import asyncio
import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.domain.chat import SPOKEN, Room, TurnState
from familiar_engine.memory.recall.analysis import analyse
from familiar_engine.memory.recall.dates import Period, periods_in
from familiar_engine.memory.recall.words import term_for, terms_in
from tests.home import say
from tests.memory.recalling import DM, GARDEN, TAVERN, everything_on_disk, opened
from tests.standins.clock import START
from tests.waiting import until


@pytest.fixture
async def past(home):
    async with opened(home) as past:
        yield past


@pytest.mark.parametrize("indexed", [False, True])
async def test_words_match_in_any_script(past, indexed):
    asked = {
        "I bought two kayaks": "who buys a kayak?",
        "Zoë's CAFÉ is on the Straße": "zoe cafe strasse",
        "昨日、京都で猫を拾いました": "猫はどこ",
        "我最喜欢吃火锅": "火锅",
        "ฉันชอบกินข้าวผัดมาก": "ข้าวผัด",
        "고양이가 아파요": "고양이는",
        "Я купила собаку": "собака",
        "मुझे चाय पसंद है": "चाय",
        "קָנִיתִי סֵפֶר": "ספר",
        "l’école est fermée": "ecole",
        "ｆｕｌｌｗｉｄｔｈ": "fullwidth",
        "look: 🦔": "🦔",
    }
    await past.add(*asked)
    if indexed:
        await past.recall.catch_up()

    assert {(await past.found(query))[0]: query for query in asked.values()} == asked


async def test_nothing_is_returned_to_fill_the_limit(past):
    await past.add("Wisp, the ferry is late", "what a day it is")
    await past.remember("Ingrid keeps bees")
    await past.recall.catch_up()

    for query in ("volcano", "what is it?", "Wisp, do you remember the volcano?", "", " ?! "):
        assert await past.found(query) == []


async def test_a_query_is_only_text(past):
    await past.add("the ferry is late")
    await past.recall.catch_up()

    for query in ('"ferry', "ferry NOT late", "terms:ferry*", "NEAR(ferry", "'; ferry\0\ud800"):
        assert await past.found(query) == ["the ferry is late"]
    assert await past.found("ferry " + "la " * 500_000) == ["the ferry is late"]
    assert await past.found("r1 |") == []


async def test_an_answer_is_found_by_its_question_in_its_own_room(past):
    await past.add("Marmalade", at=START + timedelta(minutes=1))
    await past.add("unrelated", place=GARDEN)
    await past.add("What did you name the kitten?")
    await past.recall.catch_up()

    assert set(await past.found("kitten")) == {"What did you name the kitten?", "Marmalade"}


async def test_a_named_speaker_and_a_named_day_come_first(past):
    for number, (name, day) in enumerate([("Ada", 3), ("Tomas", 4), ("Ada", 20), ("Bo", 29)]):
        at = datetime(2025, 5, day, 12, tzinfo=UTC)
        await past.add(f"soup {number}", "hm", "hm", name=name, at=at)
    await past.recall.catch_up()

    assert (await past.found("What soup did Tomas make?"))[0] == "soup 1"
    assert (await past.found("Which soup was it on 20 May?"))[0] == "soup 2"
    assert (await past.found("what happened on 2025-05-03?"))[0] == "soup 0"
    assert await past.found("I went hiking 3 days ago") == []


@pytest.mark.parametrize(("crowded", "quiet"), [(TAVERN, DM), (DM, TAVERN)])
async def test_a_crowded_room_neither_hides_a_quiet_one_nor_leaks_into_it(past, crowded, quiet):
    await past.add("my ferry", place=quiet)
    await past.add(*["their ferry"] * 600, place=crowded)
    await past.remember("their ferry sank", Room(crowded.id))
    await past.remember("both ferries", Room(crowded.id), Room(quiet.id))
    await past.add("their ferry, aloud", place=quiet, thread=SPOKEN)

    await past.recall.catch_up()
    await past.add("their new ferry", place=crowded)

    assert await past.found("ferry", quiet) == ["my ferry"]
    assert [each.text for each in await past.recall.find("my sank", None, 1)] == [
        "their ferry sank"
    ]


async def test_common_words_together_find_an_old_turn(past, monkeypatch):
    monkeypatch.setattr("familiar_engine.memory.recall.candidates._MOST_ENTRIES", 100)
    await past.add("red boat", *["red door"] * 300, *["boat shed"] * 300)
    await past.recall.catch_up()

    assert "red boat" in await past.found("red boat")


async def test_held_and_skipped_turns_are_left_out(past):
    await past.add("ferry one", "ferry two", "ferry three")
    await past.recall.catch_up()
    one, two, _ = await past.engine.history.turns.latest(TAVERN.id, 3)
    await past.engine.history.turns.mark([one], TurnState.HELD, "asleep")

    assert await past.found("ferry", skipping=[two.id]) == ["ferry three"]
    await past.engine.history.turns.mark([one], TurnState.DUE, "awake")
    assert "ferry one" in await past.found("ferry")


async def test_only_current_memories_are_recalled_with_the_operators_notes(home, past, clock):
    home.write("memory/lore/bees.md", "They swarm in the old mill.")
    await past.engine.mind.library.load(read_only=False)
    await past.remember("Ingrid minds the bees", valid_to=START + timedelta(hours=1))
    wrong = await past.remember("Ingrid hates bees")
    assert len(await past.found("bees")) == 3

    await past.engine.mind.retire(wrong)
    clock.advance(3601)

    assert await past.found("bees") == ["They swarm in the old mill."]


async def test_a_purge_leaves_no_term_and_edits_are_found_afresh(home, past):
    for batch in range(6):
        await past.add(*[f"filler{batch}x{n} ferry" for n in range(900)], f"gone{batch}")
        await past.recall.catch_up()
    await past.remember("gone0 for good")
    # FTS5 leaves out the letters that a term shares with the one before it.
    traces = [term_for(f"gone{batch}")[3:].encode() for batch in range(6)]
    assert all(trace in everything_on_disk(home) for trace in traces)

    await past.execute("UPDATE turns SET text = 'afresh' WHERE text = 'gone1'")
    await past.execute("DELETE FROM turns WHERE text LIKE 'gone%'")
    await past.execute("DELETE FROM memories")
    await past.recall.purge()
    await past.engine.history.turns.scrub()

    assert not [trace for trace in [*traces, b"gone"] if trace in everything_on_disk(home)]
    assert await past.found("gone0 gone1 gone5") == []
    assert (await past.found("afresh"))[0] == "afresh"
    await past.execute("INSERT INTO search_terms (search_terms) VALUES ('integrity-check')")


async def test_a_long_history_is_swept_in_the_background(home, clock, monkeypatch):
    monkeypatch.setattr("familiar_engine.memory.recall.recall._SWEPT_AT_ONCE", 0)
    trace = term_for("xylophone")[3:].encode()
    async with home.running() as engine:
        await say(engine, "xylophone")
        await until(lambda: not home.rows("SELECT 1 FROM search_queue"))
        assert trace in everything_on_disk(home)
        await engine.mind.erasure.forget("console-ingrid")

        await clock.pass_wait_of(45)

        await until(lambda: trace not in everything_on_disk(home))


async def test_the_log_is_emptied_once_a_reader_lets_go(home, past):
    with closing(sqlite3.connect(home.folder.history)) as other:
        other.executescript("BEGIN; SELECT * FROM turns")
        await past.add("xylophone")
        await past.execute("DELETE FROM turns")
        scrubbing = asyncio.create_task(past.engine.history.turns.scrub())
        await past.add("writes go on meanwhile")
        assert not scrubbing.done()
    await scrubbing

    assert b"xylophone" not in everything_on_disk(home)


async def test_the_index_can_be_rebuilt(past):
    await past.add("the ferry is late")
    await past.recall.catch_up()
    await past.execute("INSERT INTO search_terms (search_terms) VALUES ('delete-all')")
    assert await past.found("ferry") == []

    await past.recall.rebuild()

    assert await past.found("ferry") == ["the ferry is late"]


async def test_the_command_answers_for_a_place_and_changes_nothing(home):
    said = {"id": 17, "channel": 5, "server": 9, "author": "Ada", "time": "2024-03-01T10:00:00Z"}
    log = home.write("../log.jsonl", json.dumps(said | {"text": "the ferry \x1b[2J sank"}))
    async with home.running() as engine:
        await say(engine, "my own ferry")
    assert (await home.shell("import", log)).code == 0
    before = home.folder.history.read_bytes()

    in_new_channel, in_server, in_console = await asyncio.gather(
        home.shell("recall", "-", "--channel", 6, "--server", 9, "--json", typed="ferry\n\nbee\n"),
        home.shell("recall", "the", "ferry", "--server", 9),
        home.shell("recall", "ferry", "--limit", 1, "--json"),
    )

    [found], blank, unmatched = map(json.loads, in_new_channel.out.splitlines())
    assert (found["id"], found["text"], blank, unmatched) == (
        "17",
        "the ferry \x1b[2J sank",
        [],
        [],
    )
    assert in_server.out == "2024-03-01  #5  Ada: the ferry \ufffd[2J sank\n"
    [own] = json.loads(in_console.out)
    assert (own["text"], own.get("id")) == ("my own ferry", None)
    assert home.folder.history.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 8th December, 2023", "2023-12-08", "2023-12-08"),
        ("Dec. 1,2023", "2023-12-01", "2023-12-01"),
        ("in FEBRUARY 2024", "2024-02-01", "2024-02-29"),
        ("in March", "2025-03-01", "2025-03-31"),
        ("during 2022", "2022-01-01", "2022-12-31"),
        ("last Tuesday", "2025-05-27", "2025-05-27"),
        ("yesterday", "2025-05-31", "2025-05-31"),
        ("two weeks ago", "2025-05-15", "2025-05-21"),
    ],
)
def test_dates_as_people_write_them(text, first, last):
    periods, _ = periods_in(text, START.date())

    assert periods[-1] == Period(date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize("text", ["May I march?", "2023-13-45", "31 February 2023", "a week off"])
def test_what_is_no_date(text):
    assert periods_in(text, START.date())[0] == []


@given(st.text() | st.text("ab .?'’l猫ー\n\u0301\u200dก่"))
def test_every_term_of_a_text_is_indexed_and_safe_in_a_match(text):
    terms = terms_in(text)

    assert set(terms) <= set(analyse(text).terms.split())
    assert all(term.isalnum() and term.isascii() and len(term) == 8 for term in terms)
