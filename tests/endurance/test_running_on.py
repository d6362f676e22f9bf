"""One failing part takes nothing else down, and one person cannot take the rest."""

import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest

from familiar_engine.domain.chat import Address, Message
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.tasks import Upkeep
from familiar_tui.panes.log import LogPane
from familiar_tui.screens.panel import Panel
from tests.home import say
from tests.memory.overheard import TAVERN, hear
from tests.standins.openai import Say
from tests.voice.room import INGRID, TOMAS, Room
from tests.waiting import until


async def test_a_task_that_keeps_dying_rests_ever_longer_and_is_shown_until_it_lasts(clock):
    upkeep, failures = Upkeep(clock, lambda: None), [OSError(), OSError(), OSError()]

    async def work():
        if failures:
            raise failures.pop()
        await asyncio.Event().wait()

    upkeep.keep(work, "Watching")
    for wait_s in (1, 2, 4, 30):
        await clock.pass_wait_of(wait_s)
        assert upkeep.troubles[0].startswith("Watching stopped, and will start again: OSError")
    await until(lambda: not upkeep.troubles)
    await upkeep.cancel()


async def test_a_locked_database_holds_up_neither_reading_nor_the_stop(home):
    with closing(sqlite3.connect(home.folder.history, timeout=30)) as other:
        async with home.running() as engine:
            other.execute("BEGIN IMMEDIATE")
            saying = asyncio.create_task(say(engine, "hello"))
            await until(lambda: engine.upkeep.troubles)
            assert await engine.history.turns.latest(0, 5) == []

    with pytest.raises(FileError, match="locked"):
        await saying


async def test_damage_to_the_database_is_shown(engine, home):
    connection = engine.history.connection
    await engine.history.turns.scrub()
    with home.folder.history.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * (home.folder.history.stat().st_size - 4096))
    await connection.run(lambda: connection.db.execute("PRAGMA shrink_memory").fetchall())

    with pytest.raises(FileError):
        await say(engine, "hello")
    assert "familiar restore" in engine.upkeep.troubles[0]


async def test_a_message_that_breaks_its_reply_does_not_block_the_next(engine, home):
    with patch("familiar_engine.conversation.reply.writer.Writer.scene", side_effect=KeyError):
        await say(engine, "poison")
    assert home.turns() == [("poison", "failed")]

    await say(engine, "hello")
    assert home.turns()[-1] == ("The lamp is lit.", "delivered")


@pytest.mark.parametrize(
    ("gap_s", "address", "count", "reason"),
    [
        (1, Address.MENTION, 2, "2 messages in a minute"),
        (40, None, 24, "24 messages in an hour"),
        (40, Address.MENTION, 8, "8 answers in an hour"),
        (600, Address.MENTION, 32, "32 answers in a day"),
    ],
)
async def test_a_flood_is_heard_but_others_are_answered(
    engine, home, clock, gap_s, address, count, reason
):
    await engine.change_settings({"discord.flood_limit": 2, "interjection": "never"})
    async with engine.inbox.floor.paused([TAVERN.id]):
        for n in range(count + 1):
            at = clock.now() + timedelta(seconds=n * gap_s)
            await engine.inbox.receive(flood := Message(TAVERN, INGRID, "spam", at, None, address))
        flood = replace(flood, address=Address.MENTION)
        await engine.inbox.receive(replace(flood, author=TOMAS))
        await engine.inbox.receive(replace(flood, from_operator=True))
        await engine.inbox.receive(replace(flood, sent_at=at + timedelta(days=1)))
        reasons = [reason for (reason,) in home.rows("SELECT reason FROM turns ORDER BY id")]
        await engine.inbox.hush(TAVERN.id, "the test is over")

    assert reasons[count:] == [f"flooding: {reason}", *["mentioned"] * 3]
    assert not any("flooding" in each for each in reasons[:count])


async def test_second_takes_count_as_answers(bot, inn):
    await bot.change_settings({"discord.flood_limit": 1})
    await inn.tavern.say(inn.ingrid, "Wisp?")
    for _ in range(4):
        await inn.tavern.next_message()
        await bot.inbox.wait_until_idle()
        answer = await inn.tavern.command(inn.ingrid, "regenerate")

    assert answer.content == "You have had 4 answers in an hour. Try again later."


async def test_someone_who_keeps_editing_cannot_keep_a_reply_from_others(engine, home, llm):
    await hear(engine, "spam", "Tomas")
    llm.default = Say("At last it is said.", hold=asyncio.Event())
    await hear(engine, "Wisp?")
    for n in range(1, 5):
        await until(lambda n=n: len(llm.requests) == n)
        editing = asyncio.create_task(engine.mind.erasure.edit_message(TAVERN.id, "spam", f"{n}"))
    await until(lambda: engine.inbox.floor.is_paused(TAVERN.id))
    llm.default.hold.set()
    await editing

    assert home.turns() == [("4", "heard"), ("Wisp?", "answered"), (llm.default.text, "delivered")]
    assert len(llm.requests) == 4


async def test_the_familiar_outlives_faults_in_the_panel(home):
    async def fault_and_reopening(operator, cause):
        before = operator.app.screen
        cause()
        await until(lambda: before not in operator.app.screen_stack)

    def in_a_pane():
        operator.app.screen.query_one(LogPane).call_later(lambda: 1 / 0)

    # The app keeps the first fault for a test to raise.
    with pytest.raises(ZeroDivisionError):
        async with home.panel() as operator:
            engine, app = operator.engine, operator.app
            for cause in (in_a_pane, lambda: app.call_later(lambda: 1 / 0), in_a_pane):
                await fault_and_reopening(operator, cause)
                await operator.sees_panel()
            await operator.sees("reopened after a fault")
            await fault_and_reopening(operator, in_a_pane)
            await operator.sees("keeps failing")
            await say(engine, "still there?")
            await operator.press("enter")
            await operator.sees("The lamp is lit.")
            is_same = app.engine is engine and isinstance(app.screen, Panel)
            are_gone = all(each.is_attached for each in app.theme_changed_signal._subscriptions)
    assert is_same
    assert are_gone, "The app keeps widgets of the panels that it has closed"


async def test_quitting_in_mid_call_asks_first(home, deepgram, cartesia, phrasebook):
    async with home.panel(size=(80, 24)) as operator:
        await operator.engine.calls.begin(Room(operator.engine, phrasebook, [INGRID]))
        await operator.press("ctrl+q")
        await operator.sees("Quit in mid-call?", "ends the call in ♪ Hall")
        await operator.press("n")
        assert operator.engine.calls.call
        await operator.press("ctrl+q", "y")
        await until(lambda: operator.app.return_code == 0)
