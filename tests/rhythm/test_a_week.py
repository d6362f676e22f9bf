"""A week in Oslo in which the clocks change, the process stops, and the cap is hit twice."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.rhythm.days import configure, set_time, settle

OSLO = ZoneInfo("Europe/Oslo")
SETTINGS = """
display_tz = "Europe/Oslo"
spend.cap = 0.009
sleep.enabled = true
sleep.wake_triggers = { mentions = false, dms = false }
schedules = [
  { id = "night", cron = "30 2 * * *", message = "night", while_sleeping = "trigger-wake" },
  { id = "noon", cron = "0 12 * * *", message = "noon" },
  { id = "skips", cron = "0 5,17 * * *", message = "skips", while_sleeping = "skip" },
  { id = "queues", cron = "0 4,6 * * *", message = "queues" },
  { id = "once", fire_at = "2025-10-24 10:00", message = "once" },
]
"""
# In hours from Thursday 00:00, by the clock on the wall.
STOPS = {24 + 9: 24 + 19, 72 + 3: 72 + 3.5, 96 + 11.5: 96 + 12.5, 120 + 20: 120 + 21}
BUSY = (48 + 9, 120 + 13)


async def test_everything_fires_and_is_answered_once(home, llm, clock):
    start = datetime(2025, 10, 23, tzinfo=OSLO)
    configure(home, SETTINGS)
    said, days_capped, reasons = [], set(), set()

    def at(hours):
        return (start + timedelta(hours=hours)).astimezone(UTC)

    async def live(engine, until_hours):
        while clock.now() < at(until_hours):
            local = clock.now().astimezone(OSLO)
            is_late = (local.hour, local.minute) == (23, 30)
            for _ in range(9 if clock.now() in map(at, BUSY) else is_late):
                said.append(f"message {len(said)}")
                await engine.console.say(
                    "Ingrid", said[-1], engine.console.place(1 + len(said) % 2, 9)
                )
                await engine.inbox.wait_until_idle()
                reasons.update(turn.reason for turn in await engine.rhythm.holds.held())
            days_capped.update([local.date()] * engine.rhythm.spend.is_capped)
            clock.advance(1800)
            await settle(engine)

    for since, until_hours in zip([0, *STOPS.values()], [*STOPS, 7 * 24 + 9], strict=True):
        set_time(clock, at(since))
        async with home.running() as engine:
            await settle(engine)
            await live(engine, until_hours)

    cues = home.rows("SELECT text, at FROM turns WHERE author_platform = 'event'")
    assert Counter(text.split()[-1] for text, _ in cues) == {
        "night": 8,  # On the Sunday too, when 02:30 comes twice.
        "noon": 6,  # Not Friday's, which was hours ago when it started. Monday's came late.
        "skips": 6,  # Never at 05:00, and not on Friday.
        "queues": 8,  # Once a night, since the second finds the first still waiting.
        "once": 1,
    }
    noons = {
        datetime.fromisoformat(at).astimezone(OSLO).hour for text, at in cues if "noon" in text
    }
    assert noons == {12}
    assert len(days_capped) == 2 and reasons == {"asleep", "at the spend cap"}

    assert home.rows("SELECT DISTINCT state FROM turns WHERE speaker NOT NULL") == [("answered",)]
    answered = home.rows(
        "SELECT place_id, text FROM answers JOIN turns ON id = answered_id WHERE place_id"
        " ORDER BY place_id, reply_id, id"
    )
    assert [text for _, text in answered] == said[1::2] + said[::2]
