"""Summaries of a room's past and of its news, by a model that echoes what it is given."""

import asyncio
import re

import pytest

from familiar_engine.domain.chat import Room
from familiar_engine.domain.memory import Span
from tests.memory.overheard import DM, ELSEWHERE, TAVERN, YARD, hear, held, shown
from tests.waiting import until


@pytest.fixture(autouse=True)
def summaries_alone(home):
    settings = '[providers]\nmemory.projectors = ["summaries"]\nhistory.window_size = 3\n'
    home.write("character.toml", settings)


async def count_off(engine, numbers, place=TAVERN):
    for number in numbers:
        await hear(engine, f"t{number}", place=place)


async def summary(engine, place=TAVERN, span=Span.EARLIER):
    found = await engine.history.summaries.to_show(engine.audiences.of(Room(place.id)), 5)
    return " ".join(each.text for each in found if each.span is span)


def numbers(text):
    return [int(each) for each in re.findall(r"\bt(\d+)", text)]


async def covers(engine, expected, **which):
    async def is_so():
        return numbers(await summary(engine, **which)) == list(expected)

    await until(is_so)


async def test_turns_that_leave_the_window_are_folded_in_ten_at_a_time(engine, llm):
    await count_off(engine, range(4))
    await covers(engine, [0])

    await count_off(engine, range(4, 14))

    await covers(engine, range(11))
    assert len(llm.side_requests) == 2
    assert shown(llm).startswith("Summary so far: Ingrid: t0\n\nIngrid: t1\n")


async def test_news_is_made_only_for_a_room_in_use_that_may_know_it(engine, llm, clock):
    for number, place in enumerate([TAVERN, DM, ELSEWHERE]):
        await count_off(engine, [number], place)
    assert await engine.mind.projectors.run_now("summaries") == "No new summaries."

    await count_off(engine, [3], YARD)
    await clock.pass_wait_of(180)

    await covers(engine, [0], place=YARD, span=Span.LATELY)
    await covers(engine, [3], place=TAVERN, span=Span.LATELY)
    assert len(llm.side_requests) == 2


async def test_a_long_past_is_summarised_from_its_end_in_one_call(engine, llm):
    await engine.change_settings({"providers.memory.projectors": []})
    await count_off(engine, range(100))

    assert await engine.mind.projectors.run_now("summaries") == "Wrote 1 summary."
    assert await engine.mind.projectors.rebuild("summaries") == "Wrote 1 summary."

    assert numbers(await summary(engine)) == list(range(17, 97))


async def test_an_erased_turn_leaves_the_summary_even_in_mid_pass(engine, llm):
    await count_off(engine, range(4))
    await covers(engine, [0])
    go_on, echo = asyncio.Event(), llm.side
    llm.side = lambda request: held(echo(request), go_on)
    await count_off(engine, range(4, 14))
    await until(lambda: len(llm.side_requests) == 2)

    await engine.mind.erasure.delete_messages(TAVERN.id, ["t0"])
    go_on.set()

    await covers(engine, range(1, 11))
