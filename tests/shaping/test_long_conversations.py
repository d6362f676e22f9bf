"""Compaction, the tail and the recollection, as the model is shown them."""

import json
import logging
import re

import pytest

from familiar_engine.domain.chat import CONSOLE
from tests.home import say
from tests.rhythm.days import configure, settle, wait
from tests.waiting import until

WARNING = "Put your things away."
COMPACTING = f"""
compaction = {{ max_context_tokens = 200, message = "{WARNING}" }}
continuity.seed_tokens = 60
"""
NOTE = "Ingrid counted the barrels."


def side(request):
    task, material = (each["content"] for each in request.messages)
    if '"memories"' in task:
        return json.dumps({"session": NOTE, "memories": []})
    return " ".join(re.findall(r"\b[ts]\d+\b", material)).replace("t", "s") or "nothing"


@pytest.fixture(autouse=True)
def side_model(llm):
    llm.side = side


async def count_off(engine, numbers):
    """With its answer, each weighs 50 tokens."""
    for number in numbers:
        await say(engine, f"t{number} ".ljust(184, "x"))


def verbatim(request):
    said = [each["content"] for each in request.messages if not each["content"].startswith("[Your")]
    return [int(number) for number in re.findall(r"Ingrid: t(\d+)", "\n".join(said))]


def recollection(request):
    texts = (each["content"] for each in request.messages)
    return next((text for text in texts if text.startswith("[Your recollection")), "")


def summarised(request):
    return [int(number) for number in re.findall(r"\bs(\d+)\b", request.messages[0]["content"])]


async def test_it_is_warned_once_and_then_goes_on_from_a_summary_and_a_tail(home, llm):
    home.write("character.toml", COMPACTING)
    async with home.running() as engine:
        await count_off(engine, range(1, 6))
        await until(lambda: home.rows("SELECT 1 FROM memories"))
        assert "compacted 7 turns" in home.read("logs/familiar.log")
    async with home.running() as engine:
        await count_off(engine, [6])
        layers = (await engine.last_context.prompt(CONSOLE.id)).layers

    assert [WARNING in each.text for each in llm.requests] == [False] * 4 + [True, False]
    before, after = llm.requests[-2:]
    assert verbatim(before) == [1, 2, 3, 4, 5]
    assert (summarised(after), verbatim(after)) == ([1, 2, 3, 4], [5, 6])
    assert "Your recollection" in after.messages[1]["content"]
    assert NOTE in after.messages[1]["content"]
    assert "Recollection" in [layer.name for layer in layers]


async def test_every_turn_is_shown_or_summarised_through_many_compactions(home, llm):
    home.write("character.toml", COMPACTING)
    async with home.running() as engine:
        for number in range(1, 20):
            await count_off(engine, [number])
            await engine.mind.projectors.run_now("summaries")

    for number, request in enumerate(llm.requests, 1):
        assert summarised(request) + verbatim(request) == [*range(1, number + 1)]
        assert len(verbatim(request)) <= 5


@pytest.mark.parametrize("off", ["providers.memory.projectors = []", "[compaction]"])
async def test_nothing_is_announced_or_cut_where_no_compaction_will_come(home, llm, off):
    limit = "max_context_tokens = 0" if off[0] == "[" else "compaction.max_context_tokens = 100"
    home.write("character.toml", f"{off}\n{limit}")
    async with home.running() as engine:
        await count_off(engine, range(1, 5))

    assert verbatim(llm.requests[-1]) == [1, 2, 3, 4]
    assert not any("summarised" in each.text for each in llm.requests)


@pytest.mark.parametrize(
    ("settings", "minutes", "tail", "recollects"),
    [
        ("continuity.seed_tokens = 60", 54, [1, 2, 3], False),
        ("continuity.seed_tokens = 60", 55, [3], True),
        ("continuity.seed_tokens = 0", 55, [], True),
        ("continuity.seed_tokens = 60\nmemory.recollection.enabled = false", 55, [3], False),
        (
            "continuity.seed_tokens = 0\nmemory.recollection.cold_reset_minutes = 0",
            999,
            None,
            False,
        ),
        ("", 55, [1, 2, 3], False),
    ],
)
async def test_after_a_long_pause(home, llm, clock, settings, minutes, tail, recollects):
    configure(home, settings)
    async with home.running() as engine:
        await count_off(engine, [1, 2, 3])
        await engine.mind.projectors.run_now("writer")
        clock.advance(minutes * 60)
        await count_off(engine, [4])
        await engine.mind.projectors.run_now("summaries")
        await count_off(engine, [5])

    first, second = llm.requests[-2:]
    tail = [1, 2, 3] if tail is None else tail
    assert (verbatim(first), verbatim(second)) == ([*tail, 4], [*tail, 4, 5])
    assert summarised(second) + tail == [1, 2, 3]
    assert [NOTE in recollection(each) for each in (first, second)] == [recollects] * 2


async def test_waking_is_a_seam_and_what_was_held_is_still_answered(home, llm):
    configure(home, "continuity.seed_tokens = 60\nsleep.wake_triggers.dms = false")
    async with home.running() as engine:
        await count_off(engine, [1, 2, 3])
        await engine.mind.projectors.run_now("writer")
        await engine.rhythm.sleep.set_by_hand(is_asleep=True)
        await count_off(engine, [4, 5])
        await wait(engine, minutes=10)
        await engine.rhythm.sleep.set_by_hand(is_asleep=False)
        await settle(engine)

    assert verbatim(llm.requests[-1]) == [3, 4, 5]
    assert NOTE in recollection(llm.requests[-1])


@pytest.mark.parametrize("echo", [True, False])
async def test_what_it_wrote_for_no_channel_comes_back_once_and_stays_private(home, inn, llm, echo):
    schedule = '[[schedules]]\nid = "dream"\ncron = "12:05"\nmessage = "Dream."\nthread = "$new"'
    configure(home, f"echo_text = {str(echo).lower()}\n{schedule}")
    llm.script("I dreamt of herons.")
    async with home.running() as engine:
        await wait(engine, minutes=5)
        await inn.tavern.say(inn.ingrid, "Wisp, hello")
        await until(lambda: inn.tavern.sent)
        await say(engine, "Good morning")
        await say(engine, "And so?")

    assert ["herons" in each.text for each in llm.requests] == [False, False, echo, False]


async def test_escaped_newlines_are_undone_only_if_asked_and_never_in_code(home, engine):
    typed = r"one\ntwo\r\nthree `a\nb` \\n"
    await say(engine, typed)
    await engine.change_settings({"unescape_newlines": "true"})
    await say(engine, typed)

    assert [text for text, _ in home.turns()[::2]] == [typed, "one\ntwo\nthree " + typed[18:]]


async def test_the_log_follows_its_level_and_never_quotes(home):
    home.write("character.toml", 'log_level = " Warn"')
    async with home.running() as engine:
        await say(engine, "The key is under the mat")
        assert not home.folder.log.exists()

        await engine.change_settings({"log_level": "debug"})
        await say(engine, "The key is under the mat")
        assert not logging.getLogger("discord").isEnabledFor(logging.INFO)

    assert re.search(r"DEBUG main_prose on glm-5.1: .* \$0.00120", home.read("logs/familiar.log"))
    assert "under the mat" not in home.read("logs/familiar.log")
