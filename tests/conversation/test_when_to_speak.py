"""Joining in unasked, keeping silent, bursts, and other bots."""

import asyncio
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.conversation.reply.tidying import safe_so_far, tidy_reply
from tests.standins.openai import Refuse, Say
from tests.waiting import until

YES, NO = "They want the ferry times.\n**YES**", "Yesterday's gossip is theirs.\nNO"
UNSETTLED = ("arrived", "due")


def verdicts(home):
    return home.rows("SELECT state, reason FROM turns WHERE speaker IS NOT NULL ORDER BY id")


async def chat(bot, home, inn, *texts):
    for text in texts:
        count = len(verdicts(home))
        await inn.tavern.say(inn.tomas, text)
        await until(lambda: [v for v in verdicts(home)[count:] if v[0] not in UNSETTLED])  # noqa: B023
        await bot.inbox.wait_until_idle()


async def test_it_weighs_joining_in_after_so_many_messages_and_sooner_after_a_no(
    bot, home, inn, llm
):
    await bot.change_settings({"interjection": "eager", "chattiness": "Loves ferries."})
    llm.side = NO
    await chat(bot, home, inn, *"abcd")
    assert (verdicts(home)[-1], llm.side_requests) == (("heard", "not addressed, 4 of 5"), [])

    await chat(bot, home, inn, "e")
    assert verdicts(home)[-1] == ("heard", "not addressed; chose not to join in")
    assert "Loves ferries." in llm.side_requests[0].text

    llm.side = YES
    await chat(bot, home, inn, *"fgh")
    assert (await inn.tavern.next_message()).content == "The lamp is lit."
    assert verdicts(home)[-1] == ("answered", "joined in after many messages")
    assert (len(llm.side_requests), len(llm.requests)) == (2, 1)
    assert "Tomas: a" in llm.requests[0].text


@pytest.mark.parametrize(
    ("decision", "verdict"),
    [
        (YES, ("answered", "joined in during a lull")),
        ("Yes, they ask, but not of Wisp.\nNO", ("heard", "not addressed; chose not to join in")),
        (Refuse(500), ("heard", "not addressed; could not weigh joining in")),
    ],
)
async def test_it_weighs_it_once_in_a_lull(bot, home, inn, llm, clock, decision, verdict):
    llm.side = decision
    await chat(bot, home, inn, "when does the ferry go?")
    clock.advance(9)
    await chat(bot, home, inn, "anyone?")
    await clock.pass_wait_of(10)
    await until(lambda: verdicts(home)[-1] == verdict)
    clock.advance(60)
    await bot.inbox.wait_until_idle()

    assert len(llm.side_requests) == 1


async def test_a_direct_address_needs_no_decision_and_never_means_never(bot, home, inn, llm, clock):
    await chat(bot, home, inn, "hm", "Wisp?")
    clock.advance(10)
    await bot.change_settings({"interjection": "never"})
    await chat(bot, home, inn, "hm")
    clock.advance(10)
    await bot.inbox.wait_until_idle()

    assert (len(llm.requests), llm.side_requests) == (1, [])


async def test_it_may_choose_silence(bot, home, inn, llm):
    llm.script("Wisp: <silent>")
    await chat(bot, home, inn, "good night, Wisp")

    assert (verdicts(home), inn.tavern.sent) == ([("heard", "chose silence")], [])


async def test_a_burst_gets_one_answer(bot, home, inn, llm):
    llm.script(Say("Yes? What is it?", hold=asyncio.Event()), "It is open.")
    await inn.tavern.say(inn.ingrid, "Wisp")
    await until(lambda: llm.in_flight)
    await inn.tavern.say(inn.ingrid, "is the road open?")

    assert (await inn.tavern.next_message()).content == "It is open."
    await bot.inbox.wait_until_idle()
    assert verdicts(home) == [("answered", "named as Wisp"), ("answered", "went on")]
    assert len(inn.tavern.sent) == 1


async def test_someone_who_never_stops_is_still_answered(bot, home, inn, llm):
    llm.default = slow = Say("Slow down there, friend.", hold=asyncio.Event())
    for number in range(6):
        await inn.tavern.say(inn.ingrid, f"Wisp {number}")
        await until(lambda: len(llm.requests) == min(number + 1, 4))  # noqa: B023
    await until(lambda: verdicts(home).count(("due", "named as Wisp")) == 6)
    slow.hold.set()
    await bot.inbox.wait_until_idle()

    assert len(inn.tavern.sent) == 2
    assert home.rows("SELECT count(*), count(DISTINCT answered_id) FROM answers") == [(6, 6)]


async def test_it_answers_an_allowed_bot_but_not_for_ever(bot, home, inn, discord):
    other = discord.add_user("echo", bot=True)
    await bot.change_settings({"discord.allowed_bots": other.id, "discord.max_bot_turns": 2})
    for count, speaker in enumerate((other, other, other, inn.ingrid, other), 1):
        await inn.tavern.say(speaker, "Wisp?")
        await until(lambda n=count: verdicts(home)[n - 1 :] and bot.inbox.is_idle)
        await until(lambda: verdicts(home)[-1][0] in ("answered", "heard"))

    assert [reason for state, reason in verdicts(home) if state == "heard"] == [
        "2 turns with bots in a row"
    ]
    assert len(inn.tavern.sent) == 4


@pytest.mark.parametrize(
    "raw",
    [
        "<think>Be brief.</think>\n**Wisp:** Lit.",
        "I should be brief.</think>Lit.",
        '[12:00] wisp: Lit.<tool_call>{"name": "react"}</tool_call>',
        'Lit. [TOOL_CALLS]react{"emoji": "x"}',
        "Lit.\n<function=react>{}",
        "Lit. <silent>",
    ],
)
def test_only_its_words_are_said(raw):
    assert tidy_reply(raw, "Wisp") == "Lit."


@given(
    st.lists(st.sampled_from(["<", "silent", ">", "think", "</", "[TOOL_CALLS]", " ", "3", "a"]))
)
def test_what_is_passed_on_while_streaming_is_never_taken_back(tokens):
    shown = [safe_so_far("".join(tokens[:count])) for count in range(len(tokens) + 1)]
    assert all(later.startswith(earlier) for earlier, later in pairwise(shown))
