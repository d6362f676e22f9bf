"""Forgetting a person leaves nothing of theirs, and takes nothing of anyone else's."""

import asyncio
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.domain.chat import Room
from familiar_engine.domain.memory import Hand, Memory, Span, Summary
from familiar_engine.domain.unplatformed import person_called
from familiar_engine.memory.erasure.tracing import ALWAYS
from familiar_engine.memory.erasure.wording import Quotations, clues, cut_out
from familiar_engine.store.erasures import Erasures
from tests.standins.openai import Hang
from tests.waiting import until

INGRID = "console-ingrid"


def holders(home, marker):
    """The files that have it anywhere in their bytes, in either case."""
    files = filter(lambda path: path.is_file(), home.folder.path.rglob("*"))
    return sorted(
        each.name for each in files if marker.lower().encode() in each.read_bytes().lower()
    )


async def talk(engine, name, text, channel=1):
    await engine.console.say(name, text, engine.console.place(channel, server_id=9))
    await engine.inbox.wait_until_idle()


async def learn(engine, subject, text, sources=(), rooms=None, replacing=()):
    """`sources` are the texts of the turns that it cites."""
    everything = await engine.history.turns.by_ids(range(1000))
    turns = [turn for turn in everything if turn.text in sources]
    memory = Memory(
        subject=subject,
        text=text,
        rooms=frozenset(rooms or [turn.room for turn in turns]),
        source_ids=tuple(turn.id for turn in turns),
        written_by=Hand.WRITER,
        valid_from=engine.clock.now(),
        recorded_at=engine.clock.now(),
    )
    memory = await engine.history.memories.add(memory, replacing)
    await engine.mind.library.write()
    return memory


def texts(home, table):
    return [text for (text,) in home.rows(f"SELECT text FROM {table} ORDER BY rowid")]


async def test_a_person_leaves_every_store(engine, home, llm):
    secret, news = "my locker code is zq7731x", "the ferry leaves at nine"
    llm.script("Noted.", "So it does. Ingrid may miss it.")
    await talk(engine, "Ingrid", secret)
    await talk(engine, "Tomas", news, channel=2)
    old = await learn(engine, f"people/{INGRID}", "Keeps a locker.", [news])
    await learn(engine, f"people/{INGRID}", "Her code is zq7731x.", [secret], replacing=[old.id])
    await learn(engine, "topics/lockers", "One opens with zq7731x.", [news])
    await learn(engine, "topics/ingrid-s-wedding", "It is in June.", [news])
    await learn(engine, "sessions/2025-06-01-noon", "Tomas teased Ingrid.", [news])
    await learn(engine, "topics/ferry", "The ferry leaves at nine.", [news])
    for place_id, text in ((1, "Lockers."), (3, "Ingrid left."), (4, "Rain.")):
        summary = Summary(Room(place_id), Span.EARLIER, text, 1, engine.clock.now())
        await engine.history.summaries.put(summary)
    await engine.mind.recall.catch_up()

    erased = await engine.mind.erasure.forget(INGRID)

    assert str(erased) == (
        "Erased 1 message, 1 reply, 5 memories, 2 summaries and 1 file. "
        "Cut a name or a quotation out of 1 other reply."
    )
    assert holders(home, "zq7731x") == holders(home, "ingrid") == []
    assert texts(home, "turns") == [news, "So it does. […] may miss it."]
    assert texts(home, "memories") == ["The ferry leaves at nine."]
    assert texts(home, "summaries") == ["Rain."]


@pytest.mark.parametrize("seed", range(3))
async def test_echoes_of_echoes_are_cut_out(engine, home, llm, seed):
    dice = random.Random(seed)
    markers = ["zebrafish", "ZXQ-7731", "秘密の合言葉", "Pumpernickel"]
    lines = [form.format(markers[number]) for number, form in enumerate(
        ["{}", "{} is the word for the gate tonight", "それは{}です", "so, my cat is called {}"]
    )]  # fmt: skip
    script = [("Ingrid", line) for line in lines] + [("Tomas", f"news, part {n}") for n in range(8)]
    dice.shuffle(script)
    for name, text in script:
        prompt = llm.requests[-1].text if llm.requests else "Hello."
        llm.script(dice.choice([prompt[-3000:], f"{prompt[-600 : -dice.randrange(1, 30)]}…"]))
        await talk(engine, name, text, channel=dice.choice([1, 1, 2]))
    await engine.mind.recall.catch_up()

    erased = await engine.mind.erasure.forget(INGRID)

    assert (erased.messages, erased.replies) == (4, 4)
    assert erased.trimmed
    assert [holders(home, marker) for marker in markers] == [[]] * 4
    assert len(home.turns()) == 16


async def test_common_words_and_other_peoples_words_stay(engine, home, llm):
    replies = ["The lamp is lit, and I will wait.", "Yes, we all meet at the Neverwinter gate."]
    llm.script("Good.", *replies)
    await talk(engine, "Will", "Is the lamp out? On Monday we all meet at the Neverwinter gate")
    await talk(engine, "Tomas", "Will said so")
    await talk(engine, "Tomas", "so we all meet at the Neverwinter gate?")
    await learn(
        engine, "topics/plans", "They will meet in Neverwinter on Monday.", ["Will said so"]
    )

    await engine.mind.erasure.forget("console-will")

    assert texts(home, "turns")[::2] == ["Will said so", "so we all meet at the Neverwinter gate?"]
    assert texts(home, "turns")[1::2] == replies
    assert len(texts(home, "memories")) == 1


async def test_a_borrowed_name_does_not_erase_what_came_before(engine, home, llm, clock):
    llm.script("Smaug sleeps.")
    await talk(engine, "Tomas", "a dragon?")
    await learn(engine, "topics/smaug", "Smaug is the dragon.", ["a dragon?"])
    clock.elapsed_s += 1
    await talk(engine, "Smaug", "boo")

    await engine.mind.erasure.forget("console-smaug", asked_by=person_called("Smaug"))

    assert texts(home, "turns") == ["a dragon?", "Smaug sleeps."]
    assert texts(home, "memories") == ["Smaug is the dragon."]


async def test_what_an_erased_memory_superseded_stays_retired(engine, home):
    await talk(engine, "Tomas", "nine")
    await talk(engine, "Ingrid", "ten")
    old = await learn(engine, "topics/ferry", "Leaves at nine.", ["nine"])
    await learn(engine, "topics/ferry", "Leaves at ten.", ["ten"], replacing=[old.id])

    await engine.mind.erasure.forget(INGRID)

    rows = home.rows("SELECT text, retired_at IS NOT NULL, replaced_by FROM memories")
    assert rows == [("Leaves at nine.", 1, None)]


async def test_a_withdrawn_reply_goes_and_what_it_answered_stays(engine, home, llm):
    llm.script("Hello.", "The toll is zq7731x.")
    await talk(engine, "Tomas", "hello")
    await talk(engine, "Tomas", "I row. The toll?")
    await learn(
        engine, "topics/toll", "It is zq7731x.", ["I row. The toll?", "The toll is zq7731x."]
    )
    await learn(engine, "topics/boats", "Tomas rows.", ["I row. The toll?"])
    for span, text, last in ((Span.EARLIER, "Greetings.", 2), (Span.LATELY, "zq7731x", 4)):
        await engine.history.summaries.put(Summary(Room(1), span, text, last, engine.clock.now()))

    await engine.mind.erasure.withdraw(await engine.history.turns.by_ids([4]))
    await talk(engine, "Tomas", "the toll, again?")

    assert "zq7731x" not in llm.requests[-1].text
    assert "I row. The toll?" in llm.requests[-1].text
    assert texts(home, "memories") == ["Tomas rows."]
    assert "Greetings." in texts(home, "summaries")
    assert not (home.folder.path / "memory/topics/toll.md").exists()


async def test_other_stores_are_told_while_the_turns_are_still_there(engine, home):
    told = []

    async def note(erasing):
        told.append((erasing, len(home.turns())))

    engine.mind.erasure.also.append(note)
    await talk(engine, "Ingrid", "wake me at six")
    await engine.mind.erasure.forget(INGRID)

    [(erasing, turns)] = told
    assert (erasing.turn_ids, erasing.people, turns) == ({1, 2}, {INGRID}, 2)
    assert (erasing.names_them("Wake Ingrid"), erasing.names_them("Wake Tomas")) == (True, False)


async def test_a_reply_under_way_is_written_again_without_them(engine, home, llm):
    await talk(engine, "Ingrid", "my code is zq7731x")
    llm.script(Hang())
    await engine.console.say("Tomas", "what was that?", engine.console.place(1))
    await until(lambda: llm.in_flight)

    await engine.mind.erasure.forget(INGRID)
    await engine.inbox.wait_until_idle()

    assert ["zq7731x" in each.text for each in llm.requests] == [True, True, False]
    assert home.turns() == [("what was that?", "answered"), ("The lamp is lit.", "delivered")]
    assert holders(home, "zq7731x") == []


@pytest.mark.parametrize("step", ["rewrite_turns", "delete_turns", "delete_last_prompts"])
async def test_an_interrupted_erasure_is_finished_at_the_next_start(home, llm, monkeypatch, step):
    async def stop(*_):
        raise asyncio.CancelledError

    async with home.running() as engine:
        llm.script("Noted.", "She said zq7731x.")
        await talk(engine, "Ingrid", "my code is zq7731x")
        await talk(engine, "Tomas", "what was that?")
        await learn(engine, f"people/{INGRID}", "Her code is zq7731x.", ["my code is zq7731x"])
        with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
            patch.setattr(Erasures, step, stop)
            await engine.mind.erasure.forget(INGRID)
    assert holders(home, "zq7731x")

    async with home.running() as engine:
        assert holders(home, "zq7731x") == holders(home, "ingrid") == []
        past, then = await engine.mind.erasure.past(), engine.clock.now()
        engine.clock.elapsed_s += 1
        assert past.cover(INGRID, 1, None, then)
        assert not past.cover(INGRID, 1, None, engine.clock.now())
        assert not past.cover("console-tomas", 1, None, then)


async def test_the_command(home):
    async with home.running() as engine:
        await talk(engine, "Ingrid", "my code is zq7731x")
        unasked, beside = await asyncio.gather(
            home.shell("forget", "Ingrid"), home.shell("forget", "Ingrid", "--yes")
        )
    assert (unasked.code, "--yes" in unasked.err) == (1, True)
    assert (beside.code, "Memory pane" in beside.err) == (1, True)

    done = await home.shell("forget", " INGRID ", "--yes")

    assert (done.code, "1 message, 1 reply" in done.out) == (0, True)
    assert holders(home, "zq7731x") == holders(home, "ingrid") == []


words = st.lists(st.text("abcé字'-.9", min_size=1, max_size=6), min_size=1, max_size=9)


@given(words, st.text("xyz :\n", max_size=9))
def test_any_message_quoted_with_its_speaker_is_found_and_cut(words, before):
    message = " ".join(["m", *words])
    quotations = Quotations()
    quotations.add("Ingrid", message, ALWAYS)
    reply = f"{before} Ingrid: {message}\nxyz!"

    left = cut_out(reply, quotations.find(reply), [])

    assert any(clue in reply.lower() for clue in clues(quotations))
    assert not set("mabcé字9") & set(left)
    assert left.startswith(before)
    assert left.endswith("xyz!")
