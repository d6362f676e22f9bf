"""Hidden thinking, the memory search and the recast: each helps, and none is waited on for long."""

import asyncio

import pytest

from familiar_engine.domain.chat import CONSOLE, Mode
from tests.home import say
from tests.standins.openai import Hang, Refuse, Say
from tests.waiting import until


def slot_of(request):
    task = request.messages[0]["content"]
    return "think" if "You plan" in task else "recast" if "Rewrite" in task else "search"


def answering(llm, **by_slot):
    steps = {"think": "Be gentle.", "search": "done", "recast": "The lamp burns."} | by_slot
    llm.side = lambda request: steps[slot_of(request)]


async def skipped(engine):
    prompt = await engine.last_context.prompt(CONSOLE.id)
    return {side.name: side.skipped for side in prompt.passes if side.skipped}


@pytest.fixture
async def engine(home):
    home.write("character.toml", "modes.text_conversation_rp.think_first = true")
    async with home.running() as engine:
        await engine.channels.set_mode(CONSOLE, Mode.FULL_RP)
        yield engine


@pytest.mark.parametrize(
    ("mode", "passes", "in_series", "reply"),
    [
        (Mode.FULL_RP, ["recast", "search", "think"], 3, "The lamp burns."),
        (Mode.TEXT_CONVERSATION_RP, ["think"], 2, "The lamp is lit."),
        (Mode.IMITATE_VOICE, ["recast"], 2, "The lamp burns."),
    ],
)
async def test_each_mode_has_its_passes(engine, home, llm, clock, mode, passes, in_series, reply):
    """Every call takes a second, so the seconds that pass count the calls in series."""
    await engine.channels.set_mode(CONSOLE, mode)
    waiting = []

    def slowly(text):
        waiting.append(asyncio.Event())
        return Say(text, hold=waiting[-1], held_after=0)

    steps = {"think": "Be gentle.", "search": "done", "recast": "The lamp burns."}
    llm.side = lambda request: slowly(steps[slot_of(request)])
    await engine.console.say("Ingrid", "Is it lit?")
    rounds = 0
    for side_by_side in ({"think", "search"} & {*passes}, {"recast"} & {*passes}):
        if side_by_side:
            await until(lambda: len(waiting) == len(side_by_side))  # noqa: B023
            while waiting:
                waiting.pop().set()
            rounds += 1
    await engine.inbox.wait_until_idle()

    assert sorted(map(slot_of, llm.side_requests)) == passes
    assert rounds + len(llm.requests) == in_series
    assert ("Be gentle." in llm.requests[0].text) == ("think" in passes)
    assert home.turns()[-1] == (reply, "delivered")


@pytest.mark.parametrize("trouble", [Refuse(500), Refuse(429), Say("")])
async def test_failed_passes_are_skipped_at_once_and_shown(engine, home, llm, trouble):
    answering(llm, think=trouble, search=trouble, recast=trouble)
    await say(engine, "hello")

    assert home.turns()[-1] == ("The lamp is lit.", "delivered")
    assert set(await skipped(engine)) == {"thinking", "memory search", "recast"}
    assert len(llm.side_requests) == 3


async def test_a_slow_pass_is_done_without(engine, home, llm, clock):
    answering(llm, think=Hang())
    await engine.change_settings({"modes.full_rp.search_rounds": 0})
    await engine.console.say("Ingrid", "hello")
    await until(lambda: llm.in_flight)
    await engine.mind.recall.find("hello", None, 1)
    clock.advance(9)
    await engine.inbox.wait_until_idle()

    assert (await skipped(engine))["thinking"] == "not done after 9 s"
    assert home.turns()[-1] == ("The lamp burns.", "delivered")


async def test_a_recast_that_is_no_rewrite_is_not_used(engine, home, llm):
    answering(llm, recast="I am sorry, but I cannot help with rewriting that text.")
    await say(engine, "hello")

    assert home.turns()[-1] == ("The lamp is lit.", "delivered")
    assert "far from the reply's length" in (await skipped(engine))["recast"]


async def test_the_search_finds_what_the_message_gave_no_clue_to_and_is_bounded(engine, llm):
    await engine.change_settings(
        {"providers.history.window_size": 1, "modes.full_rp.search_rounds": 2}
    )
    answering(llm)
    await say(engine, "I buried the spare key under the juniper.")
    for _ in range(3):
        await say(engine, "Lovely weather we are having today, truly.")
    llm.side_requests.clear()
    answering(llm, search="1. Search: juniper")
    await say(engine, "How would somebody get indoors while I'm away?")

    assert "Ingrid: I buried the spare key under the juniper." in llm.requests[-1].text
    assert list(map(slot_of, llm.side_requests)).count("search") == 2
