"""How each screen looks at the smallest size. Accept a change with `--snapshot-update`."""

import pytest

from familiar_engine.platforms.discord.connection import DiscordConnection
from familiar_tui.app import FamiliarApp
from tests.at_the_panel import Operator
from tests.panel.call_night import speech_services
from tests.panel.evening import LIVED_IN, Evening
from tests.voice.room import INGRID, TOMAS, Room


def staged(app, stand_ins):
    """The plugin runs the app in a loop of its own, so the stand-ins have to start in there."""
    run_alone = app.run_async

    async def run_with_stand_ins(**options):
        async with stand_ins:
            return await run_alone(**options)

    app.run_async = run_with_stand_ins
    return app


async def arrive(operator, keys, landmark):
    await operator.press(*keys)
    await operator.sees(landmark)
    for box in operator.app.screen.query("Input, TextArea"):
        box.cursor_blink = False


@pytest.mark.parametrize(
    ("keys", "landmark"),
    [
        pytest.param([], "eel pie", id="live"),
        pytest.param(["2"], "#announcements", id="channels"),
        pytest.param(["c"], "You are Wisp", id="context"),
        pytest.param(["4"], "rate limited", id="models"),
        pytest.param(["5"], "No call", id="voice"),
        pytest.param(["9"], "rate limited", id="log"),
    ],
)
def test_pane(snap_compare, bare_home, monkeypatch, keys, landmark):
    monkeypatch.setattr(DiscordConnection, "latency_ms", 41)
    evening, app = Evening(bare_home), FamiliarApp(bare_home.data, "wisp", bare_home.clock)

    async def play(pilot):
        await evening.play(Operator(pilot))
        await arrive(Operator(pilot), keys, landmark)

    assert snap_compare(staged(app, evening.staged()), run_before=play)


@pytest.mark.parametrize("pane", LIVED_IN)
def test_pane_after_some_weeks(snap_compare, bare_home, monkeypatch, pane):
    monkeypatch.setattr(DiscordConnection, "latency_ms", 41)
    evening, app = Evening(bare_home), FamiliarApp(bare_home.data, "wisp", bare_home.clock)

    async def play(pilot):
        await evening.after_some_weeks(Operator(pilot), pane)
        await arrive(Operator(pilot), [], "41 ms")

    assert snap_compare(staged(app, evening.staged()), run_before=play)


def test_voice_pane_in_a_call(snap_compare, bare_home, phrasebook):
    app = FamiliarApp(bare_home.data, "wisp", bare_home.clock)

    async def play(pilot):
        operator = Operator(pilot)
        await operator.sees_panel()
        # Synthesized speech is never quite the same length twice.
        await operator.engine.change_settings(
            {f"spend.prices.{each}": 0.001 for each in ("deepgram", "cartesia")}
        )
        await operator.engine.calls.begin(
            room := Room(operator.engine, phrasebook, [INGRID, TOMAS])
        )
        await room.say(INGRID, "Wisp, Is the north road open?")
        await room.listen_to_the_end()
        await arrive(operator, ["escape", "5"], "The lamp is lit.")
        await operator.sees("$0.0012", "listening")

    assert snap_compare(staged(app, speech_services(bare_home, phrasebook)), run_before=play)


@pytest.mark.parametrize(
    ("keys", "landmark"),
    [
        pytest.param(["down", "down"], "724 MB", id="setup"),
        pytest.param(["down"] * 4, "Cartesia key", id="speech"),
        pytest.param(["escape", "f1"], "Anywhere", id="help"),
        pytest.param(["escape", "escape", "comma", "enter"], "has none of its own", id="settings"),
        pytest.param(["escape", "ctrl+p"], "Go to Channels", id="palette"),
        pytest.param(["escape", "ctrl+o"], "Who shall wake?", id="picker"),
    ],
)
def test_first_run(snap_compare, bare_home, keys, landmark):
    async def play(pilot):
        await Operator(pilot).sees("needs a model")
        await arrive(Operator(pilot), keys, landmark)

    assert snap_compare(FamiliarApp(bare_home.data, "wisp", bare_home.clock), run_before=play)
