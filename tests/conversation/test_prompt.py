"""What the model is shown."""

import pytest

from familiar_engine.context.window import SteadyStart, choose_window
from familiar_engine.domain.chat import CONSOLE, Author, Mode, Turn, TurnState
from familiar_engine.domain.errors import FamiliarError
from tests.home import say
from tests.standins.clock import START
from tests.waiting import until


def contents(llm):
    sent = [message["content"] for message in llm.requests[-1].messages]
    return [text for text in sent if not text.startswith("[Your own notes")]


async def test_the_persona_is_character_md_then_memory_self_in_order(home, llm):
    home.write("character.md", "\ufeffFirst,\r\nthe character.\r\n")
    home.write("memory/self/quirks.md", "Third.")
    home.write("memory/self/Background.MD", "Second.")
    home.write("memory/self/name.md", "# Åsa\n")
    async with home.running() as engine:
        await say(engine, "hello")

    assert contents(llm)[0].startswith("You are Åsa.")
    assert "\n\nFirst,\nthe character.\n\nSecond.\n\nThird.\n\nThis is a casual" in contents(llm)[0]


async def test_backdrop_precedence(engine, home, llm):
    async def note_in_force(source):
        await until(lambda: engine.profile.backdrop(CONSOLE.id).source == source)
        await say(engine, "hello")
        return contents(llm)[0].rpartition("\n\n")[2]

    assert "casual chat" in await note_in_force("default")
    own = home.write("modes/text_conversation_rp.md", "Whisper.")
    assert await note_in_force("familiar") == "Whisper."
    sidecar = home.write("channels/0.toml", 'backdrop = "Shout."')
    assert await note_in_force("channel") == "Shout."
    sidecar.unlink()
    own.unlink()
    assert "casual chat" in await note_in_force("default")


async def test_only_chat_shows_times_and_in_the_familiars_zone(engine, llm):
    await engine.change_settings({"display_tz": "europe/oslo"})
    await say(engine, "one")
    assert contents(llm)[-1] == "[14:00] Ingrid: one"

    await engine.channels.set_mode(CONSOLE, Mode.FULL_RP)
    await say(engine, "two")
    assert contents(llm)[1:] == ["Ingrid: one", "The lamp is lit.", "Ingrid: two"]


@pytest.mark.parametrize(("position", "index"), [(0, 3), (1, 3), (2, 2), (99, 1)])
async def test_depth_inject(engine, llm, position, index):
    changes = {"text": "Stay dry.", "position": position, "role": "user"}
    await engine.change_settings({f"layers.depth_inject.{k}": v for k, v in changes.items()})
    await say(engine, "one")
    await say(engine, "two")

    assert llm.requests[-1].messages[index] == {"role": "user", "content": "Stay dry."}
    assert len(contents(llm)) == 5


async def test_the_window_is_bounded_in_turns_and_tokens(engine, llm):
    await engine.change_settings({"providers.history.window_size": 3})
    for text in ("one", "two", "three"):
        await say(engine, text)
    assert [text.split()[-1] for text in contents(llm)[1:]] == ["two", "lit.", "three"]

    await engine.change_settings({"modes.text_conversation_rp.history_tokens": 100})
    await say(engine, "long " * 200)
    assert len(contents(llm)) == 2


def test_an_embedded_models_window_starts_in_the_same_place_for_many_turns():
    steady, turns, starts = SteadyStart(), [], []
    for number in range(1, 100, 2):
        due = Turn(number, 0, Author("console", "a", "a"), "hi", START, TurnState.DUE)
        window = steady.trim(choose_window([due], turns[-20:], 20, 4000)).turns
        starts.append(window[0].id)
        assert (window[-1], len(window) >= min(number, 10)) == (due, True)
        turns += [
            Turn(number, 0, due.author, "hi", START, TurnState.ANSWERED),
            Turn(number + 1, 0, None, "ho", START, TurnState.DELIVERED),
        ]

    assert len(set(starts)) <= len(starts) / 5


async def test_last_context_is_exactly_what_was_sent(engine, home, llm):
    await say(engine, "hi")
    await say(engine, "two\n\n---\n\nlines", name="Tomas")

    assert home.read("channels/0.last-context.md") == (
        "# Last context (captured 2025-06-01T12:00:00.000+00:00, modality=text, 4 messages)\n\n"
        "## [0] system\n\n{}\n\n---\n\n"
        "## [1] user (Ingrid)\n\n{}\n\n---\n\n"
        "## [2] assistant\n\n{}\n\n---\n\n"
        "## [3] user (Tomas)\n\n{}\n"
    ).format(*contents(llm))


@pytest.mark.parametrize(
    "raw",
    [
        "Wisp: Evening.",
        "[12:00] wisp: Evening.",
        "**Wisp:** Evening.",
        "<think>hm</think>\nEvening.",
    ],
)
async def test_a_reply_loses_its_label_and_its_reasoning(engine, home, llm, raw):
    llm.script(raw)
    await say(engine, "hello")

    assert home.turns()[-1] == ("Evening.", "delivered")


async def test_an_enormous_message_is_refused(engine, home):
    with pytest.raises(FamiliarError, match="20,000 characters"):
        await say(engine, "x" * 20_001)

    assert home.turns() == []
