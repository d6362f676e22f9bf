"""When the writer runs, and what becomes of a pass that goes wrong."""

import asyncio
import json
from datetime import timedelta
from itertools import accumulate

import pytest

from familiar_engine.domain.chat import Room, Standing, TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.memory.projectors.setbacks import Setbacks
from familiar_engine.transfer.log_import import import_log
from tests.memory.overheard import DM, YARD, answer, hear, held, note, shown, texts, write
from tests.standins.clock import START
from tests.standins.openai import Refuse, Say
from tests.waiting import until


@pytest.fixture(autouse=True)
def writer_alone(home, llm):
    home.write("character.toml", 'providers.memory.projectors = ["writer"]\n')
    llm.side = lambda _: answer()


async def status_is(engine, start):
    await until(lambda: engine.mind.projectors.status("writer").startswith(start))
    return engine.mind.projectors.status("writer")


async def test_it_runs_at_the_threshold_over_all_rooms(engine, llm):
    await engine.change_settings({"memory_writer.turn_threshold": 3})
    await hear(engine, "one")
    await hear(engine, "two", place=YARD)
    await status_is(engine, "2 turns waiting")
    assert not llm.side_requests

    await hear(engine, "three")

    await status_is(engine, "up to date")
    assert len(llm.side_requests) == 2


async def test_it_runs_after_quiet_even_if_that_passed_while_it_was_stopped(home, llm, clock):
    async with home.running() as engine:
        await hear(engine, "one")
        clock.advance(1000)
        await hear(engine, "two")
        await status_is(engine, "2 turns")
        await clock.pass_wait_of(1800)
        await status_is(engine, "up to date")
        await hear(engine, "three")
    clock.advance(1800)

    async with home.running():
        await until(lambda: len(llm.side_requests) == 2)

    assert shown(llm).endswith(":\n[1] Ingrid: three")


async def test_a_bad_batch_is_halved_after_ever_longer_rests_until_its_turn_is_set_aside(
    engine, llm, clock, caplog
):
    called_at = []

    def side(request):
        called_at.append(clock.elapsed_s)
        return "I refuse." if "poison" in request.text else answer()

    llm.side = side
    await engine.change_settings({"memory_writer.turn_threshold": 5})
    for text in ("one", "two", "three", "poison"):
        await hear(engine, text)
    await hear(engine, "aside", place=YARD)

    rests_s = [120, 120, 480, 1920, 7680, 30720, 86400]
    for rest_s in rests_s:
        due = f"next try {clock.now() + timedelta(seconds=rest_s):%a %H:%M}"
        await until(lambda due=due: engine.mind.projectors.status("writer").endswith(due))
        await engine.channels.change(YARD, {"backdrop": f"No reason to try again: {due}"})
        clock.advance(rest_s)

    await status_is(engine, "up to date; 1 turn set aside")
    assert called_at == [0, 120, 120, 120, *accumulate(rests_s)]
    sizes = [each.messages[-1]["content"].count("\n[") for each in llm.side_requests]
    assert sizes == [4, 1, 2, 1, *[1] * 7]
    assert "aside" in llm.side_requests[1].text
    assert "writer, in #tavern: the answer was not the JSON" in caplog.text
    await hear(engine, "later")
    await write(engine, llm)
    assert "poison" in llm.side_requests[-2].text
    assert engine.mind.projectors.status("writer") == "up to date"


async def test_a_change_of_settings_ends_the_rest(engine, llm):
    llm.side = lambda _: Refuse(402, "no credit")
    await engine.change_settings({"memory_writer.turn_threshold": 1})
    await hear(engine, "I keep bees")
    await status_is(engine, "1 turn waiting; failed")

    llm.side = lambda _: answer()
    await engine.change_settings({"llm.memory_writer.max_tokens": 4000})

    await status_is(engine, "up to date")


def test_a_failing_room_rests_longer_each_time_and_holds_up_no_other():
    setbacks, bad, good, now, rests = Setbacks(), Room(1), Room(2), START, []
    for _ in range(7):
        setbacks.failed(bad, "nonsense", now)
        assert setbacks.next_of([bad, good], now) is None
        assert setbacks.next_of([bad, good], setbacks.free_at(good)) == good
        rests.append((setbacks.free_at(bad) - now).total_seconds())
        now = setbacks.free_at(bad)

    assert rests == [120, 480, 1920, 7680, 30720, 86400, 86400]


async def test_a_refusal_is_told_and_nothing_is_lost(engine, llm):
    await hear(engine, "I keep bees")
    llm.side = lambda _: Refuse(402, "no credit")

    with pytest.raises(FamiliarError, match=r"Failed in #tavern: .*credit"):
        await engine.mind.projectors.run_now("writer")

    assert await write(engine, llm, note("Ingrid keeps bees.")) == "Wrote 1 memory."


async def test_a_pass_that_is_cut_short_is_made_again(home, llm, clock):
    async with home.running() as engine:
        llm.side = lambda _: held(answer(note("Never kept.")), asyncio.Event())
        await hear(engine, "I keep bees")
        await clock.pass_wait_of(1800)
        await until(lambda: llm.side_requests)
    llm.side = lambda _: answer(note("Ingrid keeps bees."))

    async with home.running() as engine:
        assert await until(lambda: texts(engine)) == ["Ingrid keeps bees."]


async def test_held_turns_wait_until_they_are_let_in(engine, llm):
    await engine.history.places.remember(DM)
    await engine.history.places.set_standing(DM.id, Standing.WAITING)
    await hear(engine, "Wisp, let me in", place=DM)
    await write(engine, llm)
    await engine.mind.projectors.rebuild("writer")
    assert not llm.side_requests

    await engine.history.places.set_standing(DM.id, None)
    await engine.inbox.answer_now(DM.id, TurnState.HELD, "accepted")
    await engine.inbox.wait_until_idle()
    await write(engine, llm)

    assert "let me in" in shown(llm)


async def test_imported_turns_are_read_only_when_asked(engine, llm, tmp_path):
    lines = (
        {"id": n, "channel": 7, "author": "Ann", "time": "2024-01-01T10:00Z", "text": f"old {n}"}
        for n in range(120)
    )
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, lines)))
    await import_log(engine.mind, log, lambda *_: None)
    projectors = engine.mind.projectors
    await projectors.run_now("summaries")
    await projectors.rebuild("writer")
    assert not llm.side_requests

    assert await projectors.calls_to_rebuild_writer(imported=True) == 3
    await projectors.rebuild("writer", imported=True)

    assert len(llm.side_requests) == 3


@pytest.mark.parametrize("edited", [False, True])
async def test_a_pass_is_thrown_away_if_a_turn_changes_under_it(engine, llm, edited):
    await hear(engine, "my code is 4711")
    await hear(engine, "I keep bees")
    go_on = asyncio.Event()
    llm.side = lambda _: held(answer(note("Code 4711.", turns=[2])), go_on)
    writing = asyncio.create_task(engine.mind.projectors.run_now("writer"))
    await until(lambda: llm.side_requests)

    if edited:
        await engine.mind.erasure.edit_message(1, "my code is 4711", "never mind")
    else:
        await engine.mind.erasure.delete_messages(1, ["my code is 4711"])
    llm.side = lambda _: answer(note("Ingrid keeps bees."))
    go_on.set()
    await writing

    assert await texts(engine) == ["Ingrid keeps bees."]
    assert "4711" not in shown(llm)


async def test_an_edited_turn_is_read_again(engine, llm):
    await hear(engine, "I keep bees")
    await write(engine, llm, note("Ingrid keeps bees."))

    await engine.mind.erasure.edit_message(1, "I keep bees", "I keep geese")
    await write(engine, llm, note("Ingrid keeps geese."))

    assert "I keep geese" in shown(llm)
    assert await texts(engine) == ["Ingrid keeps geese."]


async def test_it_leaves_the_last_request_to_a_reply(engine, llm):
    await engine.change_settings(
        {
            "memory_writer.turn_threshold": 1,
            "llm.max_requests": 2,
            "modes.text_conversation_rp.think_first": False,
        }
    )
    go_on = asyncio.Event()
    llm.script(Say("Just a moment now.", hold=go_on))
    await engine.console.say("Ingrid", "Hello")
    await until(lambda: llm.requests)
    await hear(engine, "meanwhile")
    await status_is(engine, "2 turns waiting")
    assert not llm.side_requests

    go_on.set()

    await status_is(engine, "up to date")


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        ({"llm.memory_writer.model": "anthropic:claude"}, "there is no ANTHROPIC_API_KEY"),
        ({"llm.main_prose.model": "local:absent.gguf"}, "replies use the embedded model"),
        ({"providers.memory.projectors": []}, "switched off"),
    ],
)
async def test_it_says_why_it_does_not_run_by_itself(engine, llm, setting, why):
    await engine.change_settings({"memory_writer.turn_threshold": 1, **setting})

    await hear(engine, "I keep bees")

    assert why in await status_is(engine, "1 turn waiting; ")
    assert not llm.side_requests
    await engine.change_settings(dict.fromkeys(setting))
    await status_is(engine, "up to date")
