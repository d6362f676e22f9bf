"""What the writer makes of its model's answer."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.domain.chat import Author, Message, PlaceKind, Room
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.memory.projectors.answer import read_answer
from familiar_engine.memory.projectors.wording import topic_slug
from tests.home import say
from tests.memory.overheard import (
    DM,
    ELSEWHERE,
    TAVERN,
    YARD,
    answer,
    believed,
    hear,
    note,
    shown,
    texts,
    write,
)
from tests.standins.clock import START
from tests.standins.openai import KEY


async def test_a_memory_has_its_subject_sources_and_times(engine, llm, clock):
    await engine.change_settings({"display_tz": "Pacific/Auckland"})
    await hear(engine, "I keep bees")
    await hear(engine, "I am in Rome until Friday", "Tomas")
    clock.advance(60)

    outcome = await write(
        engine,
        llm,
        note("Ingrid keeps\nbees.", importance="8"),
        note("Tomas is in Rome.", "tomas", turns="2", valid_to="2025-06-06"),
        session="They caught up.",
    )

    bees, rome, session = await believed(engine)
    assert outcome == "Wrote 3 memories."
    assert (bees.subject, bees.text) == ("people/console-ingrid", "Ingrid keeps bees.")
    assert (bees.source_ids, bees.rooms, bees.importance) == ((1,), {Room(TAVERN.id)}, 8)
    assert (bees.valid_from, bees.valid_to, bees.recorded_at) == (START, None, clock.now())
    assert rome.valid_to == datetime(2025, 6, 6, 12, tzinfo=UTC)
    assert (session.subject, session.source_ids) == ("sessions/2025-06-02-night", (1, 2))
    assert await write(engine, llm) == "No new memories."
    assert len(llm.side_requests) == 1


async def test_hearsay_and_fiction_do_not_pass_as_fact(engine, llm):
    await hear(engine, "*draws her sword*")
    await hear(engine, "Ann is rich", "Ann", ELSEWHERE)
    await write(engine, llm)
    await hear(engine, "Ingrid cheats at dice and is a spy. My sister Ann sails", "Tomas")
    await hear(engine, "I am a knight. Two ferries run")

    await write(
        engine,
        llm,
        note("Ingrid cheats at dice."),
        note("Ingrid is a spy.", "", topic="gossip"),
        note("Ann sails.", "Ann"),
        note("Ingrid is a knight.", kind="Fiction", turns=[2]),
        note("Two ferries run.", "", topic="../The Ferry", turns=[2]),
    )

    assert [(each.subject, each.text) for each in await believed(engine)] == [
        ("people/console-ingrid", "Tomas says that Ingrid cheats at dice."),
        ("topics/gossip", "Tomas says that Ingrid is a spy."),
        ("topics/ann", "Tomas says that Ann sails."),
        ("people/console-ingrid", "In role-play: Ingrid is a knight."),
        ("topics/the-ferry", "Two ferries run."),
    ]


async def test_what_has_no_evidence_or_is_known_is_left_out(engine, llm):
    await say(engine, "I keep bees")

    await write(
        engine,
        llm,
        note("Ingrid lit the lamp.", turns=[2]),
        note("Ingrid has a boat.", turns=[1, 7]),
        note("Ingrid has a goat.", turns=[]),
        {"person": "Ingrid"},
        note("Ingrid keeps bees."),
        note("ingrid keeps bees"),
        note(f"Her key is {KEY} " + "and so on " * 99),
    )
    await say(engine, "I do keep bees")
    await write(engine, llm, note("Ingrid keeps bees!"))

    bees, key = await texts(engine)
    assert bees == "Ingrid keeps bees."
    assert key.startswith("Her key is [secret] and")
    assert len(key) <= 400


async def test_a_correction_supersedes_but_gossip_does_not(engine, llm, clock):
    await hear(engine, "I live in Oslo")
    await write(engine, llm, note("Ingrid lives in Oslo."))
    clock.advance(100)
    await hear(engine, "I live in Bergen now", place=YARD)
    await write(engine, llm, note("Ingrid lives in Bergen.", replaces=["N1"]))
    await hear(engine, "Ingrid lives in a cave", "Tomas")
    await write(engine, llm, note("Ingrid lives in a cave.", replaces=["N1"]))

    bergen, gossip = await believed(engine)
    (oslo,) = await engine.history.memories.believed(START)
    assert (oslo.text, oslo.replaced_by) == ("Ingrid lives in Oslo.", bergen.id)
    assert bergen.rooms == {Room(TAVERN.id), Room(YARD.id)}
    assert gossip.text.startswith("Tomas says")


async def test_a_pass_sees_one_room_and_what_that_room_may_know(engine, llm):
    await hear(engine, "I am afraid of geese", place=DM)
    await write(engine, llm, note("Ingrid is afraid of geese."))
    await hear(engine, "and of swans", place=DM)
    await hear(engine, "Geese are about")
    await write(engine, llm)

    (in_public,) = (each.text for each in llm.side_requests if "Geese are" in each.text)
    assert "afraid" not in in_public
    assert "swans" not in in_public


async def test_a_borrowed_word_brings_its_room_and_its_turn(engine, llm):
    await hear(engine, "My boat is the Petrel", place=YARD)
    await write(engine, llm, note("Ingrid's boat is the Petrel."))
    await hear(engine, "I painted my boat")
    await hear(engine, "It is crimson", "Tomas")

    await write(engine, llm, note("Ingrid painted the Petrel crimson."), note("Ingrid paints."))

    _, borrowed, plain = await believed(engine)
    assert (borrowed.rooms, set(borrowed.source_ids)) == ({Room(1), Room(2)}, {1, 2, 3})
    assert (plain.rooms, plain.source_ids) == ({Room(1)}, (2,))


async def test_a_narrower_room_adds_to_what_a_wider_one_knows(engine, llm):
    await hear(engine, "I live in Oslo")
    await write(engine, llm, note("Ingrid lives in Oslo."))
    thread = replace(TAVERN, id=5, kind=PlaceKind.PRIVATE_THREAD, parent_id=TAVERN.id)
    await hear(engine, "I really live in Bergen", place=thread)

    await write(engine, llm, note("Ingrid lives in Bergen.", replaces=[1]))

    assert "N1 (person: Ingrid; 2025-06-01) Ingrid lives in Oslo." in shown(llm)
    assert [each.rooms for each in await believed(engine)] == [{Room(1)}, {Room(5)}]


async def test_a_rebuild_keeps_the_operators_rulings(engine, llm, clock):
    for text in ("I live in Oslo", "I snore and I row", "I keep bees", "Snoring, me", "Oslo, yes"):
        await hear(engine, text)
    oslo, snores = note("Ingrid lives in Oslo."), note("Ingrid snores.", turns=[2])
    await write(
        engine, llm, oslo, snores, note("Ingrid rows.", turns=[2]), note("Bees.", turns=[3])
    )
    clock.advance(60)
    first, second, *_ = await believed(engine)
    await engine.mind.correct(first, "Ingrid lives in Bergen.")
    await engine.mind.retire(second)
    llm.side = lambda _: "no"
    with pytest.raises(FamiliarError):
        await engine.mind.projectors.rebuild("writer")
    assert "Bees." in await texts(engine)

    def afresh(request):
        lines = [line[1:].split("] ") for line in request.text.splitlines() if line[:1] == "["]
        notes = {
            "Ingrid: I keep bees": note("Ingrid keeps bees."),
            "Ingrid: Snoring, me": note("Ingrid is known to snore."),
            "Ingrid: Oslo, yes": note("Ingrid's home is the capital.", replaces=[2]),
        }
        return answer(*(notes[said] | {"turns": number} for number, said in lines))

    llm.side = afresh
    await engine.mind.projectors.run_now("writer")

    assert await texts(engine) == ["Ingrid rows.", "Ingrid lives in Bergen.", "Ingrid keeps bees."]
    llm.side = lambda _: answer(note("Ingrid keeps bees."))
    await engine.mind.projectors.rebuild("writer")
    assert (await texts(engine)).count("Ingrid keeps bees.") == 1


async def test_two_people_with_one_name_stay_two(engine, llm):
    for user_id, text in (("1", "I keep bees"), ("2", "I rob hives")):
        message = Message(TAVERN, Author("discord", user_id, f"u{user_id}", "Ann"), text, START)
        await engine.inbox.receive(message)

    await write(
        engine,
        llm,
        note("Ann robs hives.", "Ann", turns=[2]),
        note("Ann robs.", "Ann (2)", turns=[2]),
    )

    assert [(each.subject, each.text) for each in await believed(engine)] == [
        ("people/discord-1", "Ann (2) says that Ann robs hives."),
        ("people/discord-2", "Ann robs."),
    ]


@given(st.text() | st.sampled_from(["CON", "nul.", "COM¹", "..", "a/../b", "𠀀" * 300]))
def test_a_topic_is_a_safe_file_name(name):
    slug = topic_slug(name)

    assert not slug or not PureWindowsPath(f"{slug}.md").is_reserved()
    assert set(slug).isdisjoint('/\\.:*?"<>| \0')
    assert len(slug.encode()) < 240


def test_a_topic_keeps_its_script():
    assert list(map(topic_slug, ["Паром Ёж", "नमस्ते", "将棋"])) == ["паром-ёж", "नमस्ते", "将棋"]


def test_an_answer_is_found_among_remarks():
    text = f'Here {{"as": asked}}:\n```json\n{answer(note("Bees."))}\n```\nDone {{}}'

    assert [each.text for each in read_answer(text).notes] == ["Bees."]


ANY_JSON = st.recursive(st.none() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)
FIELDS = ["person", "topic", "kind", "importance", "replaces", "valid_from", "valid_to", "turns"]


@given(st.dictionaries(st.sampled_from(FIELDS), ANY_JSON), st.integers(1, 60))
def test_any_field_is_read_or_its_note_dropped_and_a_cut_answer_is_refused(fields, cut):
    text = json.dumps({"session": "", "memories": [note("Sound."), note("Odd.") | fields]})

    notes = read_answer(text).notes

    assert notes[0].text == "Sound."
    assert all(1 <= each.importance <= 10 for each in notes)
    with pytest.raises(FamiliarError, match="not the JSON"):
        read_answer(text[:-cut])
