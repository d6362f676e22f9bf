"""A familiar with a week behind it and a day ahead, for the pane's tests and pictures."""

from datetime import timedelta

from familiar_engine.domain.calls import Call, Slot, Usage
from familiar_engine.domain.events import SpeechUsed
from tests.rhythm.days import post, settle
from tests.standins.openai import calling

SETTINGS = """
spend.cap = 2
sleep.enabled = true

[[schedules]]  # for the early risers
id = "morning"
cron = "30 8 * * *"
channel = "#tavern"
message = "Wish the early risers good morning"

[[schedules]]
id = "tides"
cron = "0 15,20 * * *"
channel = "#tavern"
script = "./tides.sh"

[[schedules]]
id = "game night"
cron = "0 19 * * fri"
channel = "#cellar"
messages = ["Call everyone to the table", "Ask who brings the dice"]

[[routes]]
channel = "#cellar"
mode = "mention"
rate_limit_max = 6
"""
_DAILY_USD = (0.62, 0.35, 0.9, 0.48, 1.31, 1.1, 0.41)


async def live_through(engine, inn, llm):
    """What it has spent is made up."""
    for days_ago, usd in enumerate(reversed(_DAILY_USD)):
        at = engine.clock.now() - timedelta(days=days_ago)
        for slot, share in [(Slot.MAIN_PROSE, 1), (Slot.MEMORY_WRITER, 0.2)]:
            call = Call(slot, "z-ai/glm-5.1", 0, at, 300, 900, Usage(1, 0, 1, usd * share))
            await engine._recorder.record(call)
    engine.events.publish(SpeechUsed("deepgram", 1500))
    llm.script(calling("set_alarm", reason="Ask Ingrid about the ferry", when="17:30"), "I will.")
    await post(engine, inn.tavern, inn.ingrid, "Wisp, ask me about the ferry at half past five")
    await settle(engine)
