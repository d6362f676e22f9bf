"""Everything around it fails, one thing at a time. After each, it must answer as before."""

import asyncio
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

from familiar_engine.domain.events import Link
from tests.standins.discord.errors import ApiError
from tests.standins.openai import KEY, CutShort, Hang, Refuse, Say, calling
from tests.waiting import until


class BadGatewayError(ApiError):
    def __init__(self):
        Exception.__init__(self, "502")
        self.status, self.body = 502, {"message": "Bad gateway", "code": 0}


async def the_gateway_drops_and_resumes(world, operator):
    resumes = world.discord.resumes
    await world.discord.drop_connections()
    await world.is_answered(await world.ask())
    assert world.discord.resumes > resumes


async def the_gateway_forgets_the_session(world, operator):
    await world.discord.drop_connections(4009)
    tag = await world.ask()
    await operator.sees("Discord connecting")
    await world.is_answered(tag)


async def the_gateway_goes_silent(world, operator):
    """discord.py waits a minute for a sign of life, and looks at each heartbeat."""
    world.discord.gateway.heartbeat_interval_ms = 5000
    await the_gateway_drops_and_resumes(world, operator)
    world.discord.gateway.fall_silent()
    tag = await world.ask()
    await asyncio.sleep(60)
    await world.is_answered(tag)


async def discord_limits_the_rate(world, operator):
    limited, limit = world.discord.rate_limited, world.inn.tavern.rate_limit
    with patch.object(limit, "admit", side_effect=[False, False, True]):
        await world.is_answered()
    assert world.discord.rate_limited == limited + 2


async def discord_posts_a_reply_and_then_answers_502(world, operator):
    tavern, post = world.inn.tavern, world.inn.tavern.post

    def post_and_fail(message):
        post(message)
        if message.author is world.discord.bot:
            raise BadGatewayError

    with patch.object(tavern, "post", post_and_fail):
        await world.is_answered()


async def a_permission_is_taken_away(world, operator):
    await world.inn.tavern.set_bot_permissions(send_messages=False)
    await world.ends(await world.ask(), "failed")
    await world.inn.tavern.set_bot_permissions(send_messages=True)


async def a_thread_and_a_channel_are_deleted_mid_reply(world, operator):
    shed = world.inn.server.add_channel("shed")
    await shed.command(world.inn.owner, "subscribe-text")
    for place in (shed.add_thread("tools"), shed):
        world.llm.script(slow := Say("It will be too late.", hold=asyncio.Event()))
        tag = await world.ask(place)
        await until(lambda: world.llm.in_flight)
        await place.delete()
        await world.ends(tag, "")
        slow.hold.set()
        assert not place.sent


async def the_model_is_overloaded(world, operator):
    world.llm.script(Refuse(429), Refuse(503, f"Bad key {KEY}"), CutShort("Half a"))
    await world.is_answered()


async def the_model_hangs_and_then_stalls(world, operator):
    world.llm.script(Hang(), Say("It begins and stalls.", hold=asyncio.Event()))
    asked, clock = len(world.llm.requests), world.home.clock
    clock.patience_s = 0.3
    with patch.object(operator.engine.models, "guards", [_patient_from(clock, world, asked + 2)]):
        await world.is_answered()


async def the_model_sends_nonsense(world, operator):
    garbled = Say("", finish_reason="tool_calls", calls=(("no_such_tool", '{"a": [[['),))
    world.llm.script(
        Say(""), garbled, calling("react", emoji=7), f"\0\x1b[2J \ud800 {KEY} @everyone"
    )
    await world.ends(await world.ask(words=f"is {world.discord.token} yours? "))


async def the_key_is_refused(world, operator):
    world.llm.script(Refuse(401, f"Incorrect API key provided: {KEY}"))
    await world.ends(await world.ask(), "failed")
    await operator.sees("the key was refused")


async def the_database_is_locked(world, operator):
    with closing(sqlite3.connect(world.home.folder.history, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        tag = await world.ask()
        await operator.sees("Messages are waiting", "locked")
    await world.is_answered(tag)


async def the_database_is_locked_as_a_reply_is_stored(world, operator):
    tavern, post = world.inn.tavern, world.inn.tavern.post
    with closing(sqlite3.connect(world.home.folder.history, timeout=30)) as other:

        def post_and_lock(message):
            post(message)
            if message.author is world.discord.bot:
                other.execute("BEGIN IMMEDIATE")

        with patch.object(tavern, "post", post_and_lock):
            tag = await world.ask()
            await operator.sees("Messages are waiting")
    await world.is_answered(tag)


async def the_disk_fills(world, operator):
    connection = operator.engine.history.connection

    async def allow(pages):
        sql = f"PRAGMA max_page_count = {pages}"
        await connection.run(lambda: connection.db.execute(sql).fetchall())

    await allow(1)
    tags = [await world.ask(words="wax " * 490) for _ in range(25)]
    await operator.sees("Messages are waiting", "full")
    await allow(2**30)
    await world.ends(tags[-1])
    stored = world.home.rows("SELECT text FROM turns WHERE text LIKE 'Wisp, wax%' ORDER BY id")
    assert [text.split()[-1] for (text,) in stored] == tags


async def files_cannot_be_replaced(world, operator):
    """As when they are read-only, or held open by a virus scanner on Windows."""
    with _refusing_to_replace():
        await world.is_answered()
        answer = await world.inn.tavern.command(world.inn.owner, "channel-full-rp")
    assert "did not work" in answer.content


async def the_clock_jumps(world, operator):
    for days in (400, -400, 0):
        world.home.clock.jump = timedelta(days)
        await world.is_answered()


async def a_background_task_dies(world, operator):
    engine = operator.engine
    with patch.object(engine.cast, "follow_files", side_effect=RuntimeError(KEY)):
        await engine.files.reload([])
        await operator.sees("Following the files stopped")


async def the_bot_is_kicked_from_a_call(world, operator):
    inn = world.inn
    seat = await inn.hall.join(inn.ingrid)
    await inn.tavern.command(inn.ingrid, "subscribe-my-voice")
    await inn.hall.wait_for_bot()
    await inn.hall.kick_bot()
    await until(lambda: not operator.engine.calls.line)
    await seat.leave()


async def speech_services_refuse_their_keys(world, operator):
    for service in (world.deepgram, world.cartesia):
        service.fail_next(401)
    await the_bot_is_kicked_from_a_call(world, operator)


async def the_token_is_reset(world, operator):
    token = world.discord.token
    world.discord.token = "another"
    await world.discord.drop_connections(4004)
    await operator.sees("refused the token")
    world.discord.token = token
    operator.engine.discord.reconnect()
    await until(lambda: operator.engine.discord.status.link is Link.CONNECTED)


def _patient_from(clock, world, request_number):
    def guard(_):
        if len(world.llm.requests) >= request_number:
            clock.patience_s = None

    return guard


@contextmanager
def _refusing_to_replace():
    with patch.object(Path, "replace", side_effect=PermissionError(13, "Permission denied")):
        yield


QUICK = [
    the_gateway_drops_and_resumes,
    discord_limits_the_rate,
    a_permission_is_taken_away,
    a_thread_and_a_channel_are_deleted_mid_reply,
    the_model_is_overloaded,
    the_model_sends_nonsense,
    the_key_is_refused,
    the_database_is_locked,
    the_database_is_locked_as_a_reply_is_stored,
    the_disk_fills,
    files_cannot_be_replaced,
    the_clock_jumps,
    a_background_task_dies,
]
SLOW = [
    the_gateway_forgets_the_session,
    discord_posts_a_reply_and_then_answers_502,
    the_model_hangs_and_then_stalls,
    the_bot_is_kicked_from_a_call,
    speech_services_refuse_their_keys,
    the_token_is_reset,
    the_gateway_goes_silent,
]
