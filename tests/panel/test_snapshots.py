"""How each screen looks at the smallest size. Accept a change with `--snapshot-update`."""

import pytest

from familiar_engine.platforms.discord.connection import DiscordConnection
from familiar_tui.app import FamiliarApp
from tests.at_the_panel import Operator
from tests.panel.evening import Evening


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
        pytest.param(["5"], "rate limited", id="log"),
    ],
)
def test_pane(snap_compare, bare_home, monkeypatch, keys, landmark):
    monkeypatch.setattr(DiscordConnection, "latency_ms", 41)
    evening, app = Evening(bare_home), FamiliarApp(bare_home.data, "wisp", bare_home.clock)
    run_alone = app.run_async

    async def run_with_stand_ins(**options):
        async with evening.staged():
            return await run_alone(**options)

    async def play(pilot):
        await evening.play(Operator(pilot))
        await arrive(Operator(pilot), keys, landmark)

    app.run_async = run_with_stand_ins
    assert snap_compare(app, run_before=play)


@pytest.mark.parametrize(
    ("keys", "landmark"),
    [
        pytest.param(["down", "down"], "724 MB", id="setup"),
        pytest.param(["escape", "f1"], "Anywhere", id="help"),
        pytest.param(["escape", "escape", "comma"], "has none of its own", id="settings"),
        pytest.param(["escape", "ctrl+o"], "Who shall wake?", id="picker"),
    ],
)
def test_first_run(snap_compare, bare_home, keys, landmark):
    async def play(pilot):
        await Operator(pilot).sees("needs a model")
        await arrive(Operator(pilot), keys, landmark)

    assert snap_compare(FamiliarApp(bare_home.data, "wisp", bare_home.clock), run_before=play)
