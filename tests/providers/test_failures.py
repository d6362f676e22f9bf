"""When the model fails: real litellm, against a stand-in that fails on cue."""

import asyncio
import socket

import pytest

from familiar_engine.domain.chat import CONSOLE, TurnState
from tests.home import say
from tests.standins.openai import CutShort, Hang, Refuse, Say
from tests.waiting import until

FALLBACK = "qwen/qwen3-32b"


def cause(home):
    return home.rows("SELECT reason FROM turns WHERE state = 'failed'")[0][0]


@pytest.mark.parametrize(
    ("failure", "wait_s"),
    [
        (Refuse(429), 1),
        (Refuse(429, headers={"Retry-After": "7"}), 7),
        (Refuse(503, headers={"Retry-After": "Sun, 01 Jun 2025 12:00:09 GMT"}), 9),
        (Refuse(500), 1),
        (CutShort("Half a", how="reset"), 1),
        (CutShort("Half a", how="close"), 1),
        (CutShort("Half a", how="error"), 1),
        (Say(""), 1),
        (Say("<think>only thoughts</think>"), 1),
    ],
    ids=repr,
)
async def test_a_passing_failure_is_tried_again(engine, home, llm, clock, failure, wait_s):
    llm.script(failure, "A whole answer.")
    await asyncio.gather(say(engine, "hello"), clock.pass_wait_of(wait_s))

    assert home.turns() == [("hello", "answered"), ("A whole answer.", "delivered")]
    assert home.rows("SELECT failure != '' FROM calls") == [(1,), (0,)]


@pytest.mark.parametrize("silence", [Hang(), Say("It begins and stalls.", hold=asyncio.Event())])
async def test_a_silent_model_is_hung_up_on(engine, home, llm, clock, silence):
    await engine.change_settings({"llm.retries": 0})
    llm.script(silence)
    await engine.console.say("Ingrid", "hello")
    await until(lambda: llm.in_flight)
    await until(lambda: clock.advance(60) or home.turns() == [("hello", "failed")])

    assert cause(home) == "glm-5.1: no answer for 60 s"
    await until(lambda: not llm.in_flight)


async def test_retries_are_bounded_and_then_the_fallback_answers(engine, home, llm, clock):
    await engine.change_settings({"llm.main_prose.fallback_model": FALLBACK})
    llm.script(*[Refuse(502)] * 4, "The understudy speaks.")
    await engine.console.say("Ingrid", "hello")
    for wait_s in (1, 2, 4):
        await clock.pass_wait_of(wait_s)
    await engine.inbox.wait_until_idle()

    assert [request.body["model"] for request in llm.requests] == ["z-ai/glm-5.1"] * 4 + [FALLBACK]
    assert home.turns()[-1] == ("The understudy speaks.", "delivered")


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (Refuse(402, "Insufficient credits"), "no credit is left"),
        (Refuse(429, "You exceeded your current quota"), "no credit is left"),
        (Refuse(429, headers={"Retry-After": "3600"}), "rate limited"),
        (Refuse(403, "Flagged for reasoning about policy"), "HTTP 403"),
        (Refuse(404, "No endpoints found"), "no such model"),
        (Refuse(400, "Context too long"), "refused with HTTP 400 (Context too long)"),
    ],
)
async def test_what_waiting_cannot_mend_goes_straight_to_the_fallback(
    engine, home, llm, refusal, words
):
    await engine.change_settings({"llm.main_prose.fallback_model": FALLBACK})
    llm.script(refusal, refusal)
    await say(engine, "hello")

    assert len(llm.requests) == 2
    assert cause(home).count(words) == 2


async def test_an_unreachable_server_is_named_as_such(engine, home):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1:llama3"
        await engine.change_settings({"llm.main_prose.model": model, "llm.retries": 0})
        await say(engine, "hello")

    assert cause(home).startswith("llama3: its server cannot be reached")


async def test_a_refused_key_is_repeated_nowhere(home, llm):
    home.add_secrets(OPENROUTER_API_KEY="sk-or-v1-wrong-but-marked")
    home.write("../_default/modes/text_conversation_rp.md", "Oops: sk-or-v1-wrong-but-marked")
    async with home.running() as engine:
        await say(engine, "is sk-or-v1-wrong-but-marked right?")

    assert "check OPENROUTER_API_KEY" in cause(home)
    assert "marked" not in llm.requests[0].text
    files = [path for path in home.folder.path.rglob("*") if path.is_file()]
    assert not [path for path in files if b"marked" in path.read_bytes()]


async def test_the_log_holds_nothing_that_was_said(engine, home, llm):
    llm.script(Refuse(403, "Flagged input: the password is swordfish"), "A herring, surely.")
    await say(engine, "the password is swordfish")
    await say(engine, "or is it")

    log = home.read("logs/familiar.log")
    assert "HTTP 403" in log
    assert "swordfish" not in log
    assert "herring" not in log


async def test_a_model_that_must_think_is_allowed_to(engine, home, llm):
    llm.script(Refuse(400, "Reasoning is mandatory for this endpoint and cannot be disabled"))
    await say(engine, "one")
    await say(engine, "two")

    assert [each.body.get("reasoning") for each in llm.requests] == [{"enabled": False}, None, None]
    assert {state for _, state in home.turns()} == {"answered", "delivered"}


async def test_a_message_outlives_a_stop_in_mid_reply(home, llm):
    llm.script(Hang(), "Sorry, I dozed off.")
    async with home.running() as engine:
        await engine.console.say("Ingrid", "hello")
        await until(lambda: llm.in_flight)
    assert home.rows("SELECT failure FROM calls") == [("cancelled",)]

    async with home.running() as engine:
        assert cause(home) == "stopped before it could answer"
        await engine.inbox.answer_now(CONSOLE.id, TurnState.FAILED, "retried")
        await engine.inbox.wait_until_idle()
    assert home.turns() == [("hello", "answered"), ("Sorry, I dozed off.", "delivered")]
