"""Lets time pass for a running familiar."""

from datetime import datetime, timedelta

from familiar_engine.config.layers import read_settings
from tests.standins.clock import START
from tests.waiting import until

# Or else days of quiet would be filled with side calls.
QUIET = 'interjection = "never"\nproviders.memory.projectors = []\n'


def configure(home, text):
    home.write("character.toml", QUIET + text)
    assert read_settings(home.folder)[1] == []


def set_time(clock, moment):
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment)
    clock.advance((moment - START).total_seconds() - clock.elapsed_s)


async def settle(engine):
    """Waits for all that is due to be done."""
    await engine.rhythm.keep_time()
    await engine.rhythm.cues.scripts.wait()
    await engine.inbox.wait_until_idle()
    await until(lambda: engine.inbox.is_idle)


async def wait(engine, **length):
    engine.clock.advance(timedelta(**length).total_seconds())
    await settle(engine)


def held(home):
    return home.rows("SELECT text, reason FROM turns WHERE state = 'held' ORDER BY id")


def cues(home):
    return [row[0] for row in home.rows("SELECT text FROM turns WHERE author_platform = 'event'")]


async def post(engine, channel, person, text):
    """Says it on Discord, and waits for whatever comes of it."""
    message = await channel.say(person, text)

    async def is_judged():
        latest = await engine.history.turns.latest(channel.id, 5)
        return any(t.platform_id == str(message.id) and t.state != "arrived" for t in latest)

    await until(is_judged)
    await engine.inbox.wait_until_idle()
    return message
