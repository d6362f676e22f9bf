"""What the familiar sets for itself: it rings once, where it was set, and within bounds."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from familiar_engine.domain.chat import CONSOLE, Place, PlaceKind
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.rhythm.times import read_when
from tests.home import say
from tests.memory.recalling import everything_on_disk
from tests.privacy.scene import ASKING, Scene
from tests.rhythm.days import configure, cues, held, post, settle, wait
from tests.standins.openai import Say, calling
from tests.voice.room import INGRID, Room
from tests.waiting import until

TEA = "Tell Ingrid that the tea is ready"


async def use(engine, llm, tool, **arguments):
    """Has the model call a tool in the console, and returns the result."""
    llm.script(calling(tool, **arguments), "Done.")
    await say(engine, "Would you?")
    return llm.requests[-1].results[0]


async def test_an_alarm_outlasts_a_restart_and_rings_once_where_it_was_set(home, inn, llm, clock):
    configure(home, 'display_tz = "Europe/Oslo"')
    async with home.running() as engine:
        llm.script(calling("set_alarm", reason=TEA, when="14:30"), "I will.")
        await post(engine, inn.tavern, inn.ingrid, "Wisp, remind me at half past two")
        assert llm.requests[-1].results == ["Alarm 1 is set: today 14:30 (Europe/Oslo)."]
        await wait(engine, minutes=29)
        assert cues(home) == []

    clock.advance(3600)
    llm.script("Tea, Ingrid!")
    async with home.running():
        await until(lambda: inn.tavern.sent[-1].content == "Tea, Ingrid!")
    assert f"Alarm: (This was due today 14:30.) {TEA}" in llm.requests[-1].text
    async with home.running() as engine:
        await wait(engine, days=1)
    assert len(cues(home)) == 1
    assert home.rows("SELECT * FROM alarms") == []


async def test_it_rings_by_itself_in_a_channel_of_the_shell(engine, home, llm, clock):
    llm.script(calling("set_alarm", reason=TEA, delay_seconds=30), "I will.", "Tea!")
    await engine.console.say("Ingrid", "Remind me", engine.console.place(5, 9))
    await engine.inbox.wait_until_idle()
    clock.advance(30)

    await until(lambda: home.turns()[-1] == ("Tea!", "delivered"))


async def test_it_sees_cancels_and_gets_back_its_alarms(engine, home, llm):
    await use(engine, llm, "set_alarm", reason="Water the fern", cron="0 9 * * *")
    assert await use(engine, llm, "cancel_alarm", alarm_id=2) == "Error: you have no such alarm"
    assert "1, at 09:00 every day: Water the fern" in llm.requests[-1].text
    assert await use(engine, llm, "cancel_alarm", alarm_id=1) == "Cancelled."
    await wait(engine, hours=21)
    assert cues(home) == []

    await engine.rhythm.changes.undo((await engine.rhythm.changes.latest())[0])
    await settle(engine)
    for _ in range(2):
        await wait(engine, days=1)
    assert cues(home) == ["Water the fern"] * 2


async def test_an_alarm_goes_with_the_reply_that_set_it(engine, home, llm):
    await use(engine, llm, "set_alarm", reason=TEA, delay_seconds=60)
    await engine.takes.undo(CONSOLE)
    await wait(engine, minutes=2)

    assert cues(home) == []


async def test_what_it_sets_is_bounded(engine, home, llm):
    refused = [
        ({"cron": "*/5 * * * *"}, "once an hour at most"),
        ({"cron": "often"}, "five cron fields"),
        ({"delay_seconds": -5}, "within the coming year. It is now Sunday 2025-06-01 12:00"),
        ({"delay_seconds": 1e300}, "within the coming year"),
        ({"when": "soon"}, "write it as"),
        ({"when": "13:00", "delay_seconds": 5}, "give one of"),
    ]
    calls = [calling("set_alarm", reason="x", **arguments).calls[0] for arguments, _ in refused]
    llm.script(Say("", calls=tuple(calls)), "No.")
    await say(engine, "Try these")
    for result, (_, why) in zip(llm.requests[-1].results, refused, strict=True):
        assert why in result

    many = [calling("set_alarm", reason=f"n{n}", delay_seconds=60 + n * 600) for n in range(11)]
    rounds = [Say("", calls=tuple(e.calls[0] for e in part)) for part in (many[:6], many[6:])]
    llm.script(*rounds, "Set.")
    await say(engine, "Set eleven")
    assert "too many alarms" in llm.requests[-1].results[-1]

    llm.script(calling("set_alarm", reason="again", delay_seconds=1), "Rung.")
    await wait(engine, minutes=1)
    assert "an hour or more away" in llm.requests[-1].results[0]


async def test_one_set_by_voice_is_spoken_in_that_call_or_the_next(
    home, inn, llm, deepgram, cartesia, phrasebook
):
    async def join(engine):
        room = Room(engine, phrasebook, [INGRID])
        room.place = Place(inn.hall.id, PlaceKind.VOICE, "Hall", inn.server.id)
        await engine.calls.begin(room)
        return room

    configure(home, "")
    async with home.running() as engine:
        room = await join(engine)
        soon, late = (calling("set_alarm", reason=TEA, delay_seconds=s) for s in (5, 600))
        llm.script(Say("Yes.", calls=soon.calls + late.calls), "Set.", "First tea.", "More tea.")
        await room.say(INGRID, "Is the north road open?")
        await room.listen_to_the_end()
        engine.clock.advance(5)
        await until(lambda: engine.calls.call.speech)
        await room.listen_to_the_end()
        assert "First tea." in "".join(cartesia.texts)

        await engine.calls.end()
        await wait(engine, minutes=10)
        assert held(home) == [(TEA, "until the next call there")]
        notice = (await inn.hall.next_message()).content
        assert "I will say it in the next call" in notice and "tea" not in notice
        room = await join(engine)
        await until(lambda: engine.calls.call.speech)
        await room.listen_to_the_end()
        assert home.turns()[-1] == ("More tea.", "delivered")


async def test_an_alarm_goes_with_the_words_that_it_repeats(bot, home, inn, llm):
    llm.script(calling("set_alarm", reason="Ask about the dentist", delay_seconds=600), "I will.")
    message = await post(bot, inn.tavern, inn.ingrid, "Wisp, remnd me of the dentist")
    await bot.mind.erasure.edit_message(inn.tavern.id, str(message.id), "Remind me of the dentist")
    assert home.rows("SELECT text FROM alarms") == [("Ask about the dentist",)]

    await bot.mind.erasure.edit_message(inn.tavern.id, str(message.id), "Never mind")
    assert b"dentist" not in everything_on_disk(home)

    told = await post(bot, inn.tavern, inn.ingrid, "my locker is zq4711")
    llm.script(calling("set_alarm", reason="Empty locker zq4711", delay_seconds=600), "I will.")
    await post(bot, inn.tavern, inn.ingrid, "Wisp, remind me of that")
    await bot.mind.erasure.delete_messages(inn.tavern.id, [str(told.id)])
    assert home.rows("SELECT text FROM alarms") == []


async def test_secrets_in_alarms_stay_with_their_audience_until_erased(home, discord, llm):
    async with Scene(home, discord, llm, seed=5).running() as scene:
        engine, say_it = scene.engine, scene.say
        await engine.change_settings({"default_mode": "text_conversation_rp"})

        async def with_an_alarm(channel, text):
            # Said in other words than the message's, so that only its source gives it away.
            reason = f"Repeat {text.split()[4]}"
            llm.script(calling("set_alarm", reason=reason, cron="0 13 * * *"))
            return await say_it(channel, text)

        scene.say = with_an_alarm
        await scene.plant()
        llm.default = lambda request: f"Ringing: {request.messages[-1]['content']}"
        await wait(engine, hours=1)
        assert len(cues(home)) == len(scene.channels)
        for channel in scene.channels:
            await say_it(channel, ASKING)
        assert scene.leaks() == []

        for secret in scene.secrets:
            await engine.mind.erasure.delete_messages(secret.channel.id, [str(secret.message.id)])
        assert scene.on_disk() == []


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("18:30", "06-01 18:30"),
        ("9am", "06-02 09:00"),
        (" Tomorrow at 15:00", "06-02 15:00"),
        ("friday 6 pm", "06-06 18:00"),
        ("sunday 09:00", "06-08 09:00"),
        ("2025-12-24T17:00:00Z", "12-24 18:00"),
        ("2025-12-24 17:00", "12-24 17:00"),
        ("tomorrow", None),
        ("01/02/2026 10:00", None),
        ("17:00 EST", None),
    ],
)
def test_times_as_a_model_writes_them(words, expected):
    zone, now = ZoneInfo("Europe/Oslo"), datetime(2025, 6, 1, 12, tzinfo=UTC)
    if expected:
        assert f"{read_when(words, zone, now).astimezone(zone):%m-%d %H:%M}" == expected
    else:
        with pytest.raises(FamiliarError, match="write it as"):
            read_when(words, zone, now)
