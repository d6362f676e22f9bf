"""What memory adds to a prompt, and the budgets that bound it."""

from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.context.budget import fill
from familiar_engine.domain.calls import Item
from familiar_engine.domain.chat import CONSOLE, Room
from familiar_engine.domain.memory import Hand, Memory, Span, Summary
from tests.home import say
from tests.standins.clock import START

HERE = Room(CONSOLE.id)


async def learn(engine, subject, text, room=HERE):
    memory = Memory(
        subject=subject,
        text=text,
        rooms=frozenset({room}),
        written_by=Hand.WRITER,
        valid_from=START,
        recorded_at=START,
    )
    return await engine.history.memories.add(memory)


async def layers(engine, place_id=CONSOLE.id):
    return {layer.name: layer for layer in (await engine.last_context.prompt(place_id)).layers}


@given(st.lists(st.text(max_size=600), max_size=8), st.integers(0, 300))
def test_a_layer_never_passes_its_budget_and_explains_every_cut(texts, budget):
    layer = fill("Any", [Item(text, "") for text in texts], budget)

    assert layer.tokens <= budget
    for text, item in zip(texts, layer.items, strict=True):
        assert text.startswith(item.text.removesuffix("…"))
        assert bool(item.note) == (item.text != text or not item.is_sent)


async def test_it_knows_the_speaker_and_whoever_is_named(engine, llm):
    await say(engine, "hello", name="Tomas")
    await say(engine, "hello", name="Sanna")
    for name, text in [("ingrid", "Plays cello."), ("tomas", "Keeps bees."), ("sanna", "Rows.")]:
        await learn(engine, f"people/console-{name}", text)
    await say(engine, "Seen tomas?")

    assert [item.text for item in (await layers(engine))["People"].sent] == [
        "(2025-06-01) About Ingrid: Plays cello.",
        "(2025-06-01) About Tomas: Keeps bees.",
    ]
    assert "Keeps bees." in llm.requests[-1].messages[-2]["content"]


async def test_what_changes_at_every_turn_comes_after_what_does_not(engine, llm):
    await learn(engine, "people/console-ingrid", "Plays cello.")
    await say(engine, "one")
    await say(engine, "two")
    await learn(engine, "people/console-ingrid", "Has a dog.")
    await say(engine, "three")

    before, after = (request.messages for request in llm.requests[-2:])
    assert after[: len(before) - 2] == before[:-2]


async def test_a_huge_persona_stays_whole_while_the_rest_is_held_to_its_budget(home, llm):
    home.write("character.md", persona := "I am old. " * 5000 + "The end.")
    home.write("channels/0.toml", f'backdrop = "{"It rains. " * 2000}"')
    async with home.running() as engine:
        for number in range(12):
            await learn(engine, "people/console-ingrid", f"Fact {number}. " + "And more. " * 28)
        await say(engine, "hello")
        shown = await layers(engine)

    assert persona in llm.requests[-1].text
    assert 1100 < shown["Backdrop"].tokens <= 1200
    assert shown["Backdrop"].items[0].note == "shortened from 5,000 tokens to fit"
    assert 500 < shown["People"].tokens <= 600
    assert "budget" in shown["People"].items[-1].note
    assert shown["People"].items[-1].text[-300:] not in llm.requests[-1].text


async def test_summaries_come_from_here_and_from_rooms_that_it_may_know(engine, llm):
    tavern, yard, other = (engine.console.place(*ids) for ids in [(1, 7), (2, 7), (3, 8)])
    for place in (tavern, yard, other):
        await engine.console.say("Ingrid", "hello", place)
        for span in Span:
            summary = Summary(Room(place.id), span, f"{span} in {place.id}.", 1, START)
            await engine.history.summaries.put(summary)
    await engine.inbox.wait_until_idle()
    await engine.console.say("Ingrid", "again", tavern)
    await engine.inbox.wait_until_idle()

    sent = llm.requests[-1].text
    told = [f"{span} in {id}" for id in (1, 2, 3) for span in Span if f"{span} in {id}" in sent]
    assert told == ["earlier in 1", "lately in 2"]


async def test_a_long_pause_is_told_in_words(engine, llm, clock):
    await say(engine, "Good night")
    clock.advance(3 * 86_400)
    await say(engine, "Good morning")

    assert llm.requests[-1].messages[-1]["content"] == "(3 days later) [12:00] Ingrid: Good morning"
