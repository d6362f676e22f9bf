"""Taking turns: real speech through the real detector and SDKs, on a clock that the test moves."""

import asyncio

import pytest

from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import SPOKEN
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.voice.judging import doubt_of_end, may_carry_on
from familiar_tui.panes.voice.readouts import latency_lines
from tests.home import say
from tests.standins.openai import CutShort, Refuse, Say, calling
from tests.standins.spoken import OTHER_VOICE, ensure_speech_models
from tests.voice.room import FRAMES_PER_WORD, INGRID, TOMAS, Room, packets
from tests.waiting import until

ROAD = "Is the north road open?"
FERRY = "What about the ferry?"
LONG = "The road is closed until the storm has passed."


@pytest.fixture
async def engine(home, deepgram, cartesia):
    async with home.running() as engine:
        yield engine


@pytest.fixture
def enter(engine, phrasebook):
    async def enter(*people):
        await engine.calls.begin(room := Room(engine, phrasebook, people))
        return room

    return enter


def said(llm):
    """Without the bracketed notes that a prompt adds."""
    texts = [message["content"] for message in llm.requests[-1].messages[1:]]
    return [text for text in texts if not text.startswith("[")]


async def test_alone_it_answers_every_turn_from_the_first_clause(
    enter, engine, home, llm, cartesia
):
    room = await enter(INGRID)
    reply = "*flickers* Not this very night, **traveller**. 🔥 Try tomorrow."
    llm.script(slow := Say(reply, hold=asyncio.Event(), held_after=6))
    await room.say(INGRID, ROAD)
    await room.listen_to(4)
    assert "".join(cartesia.texts) == "Not this very night,"

    slow.hold.set()
    await room.listen_to_the_end()
    assert home.turns() == [
        (ROAD, "answered"),
        ("Not this very night, traveller. Try tomorrow.", "delivered"),
    ]
    assert said(llm) == [f"Ingrid: {ROAD}"]
    assert "speaking aloud" in llm.requests[0].text
    assert "modality=voice" in home.read("channels/7.last-context.md")
    assert len(room.frames) == 7 * FRAMES_PER_WORD


async def test_the_waterfall_is_made_of_real_moments(enter, engine, llm, deepgram, clock):
    room = await enter(INGRID)
    llm.script(slow := Say(LONG, hold=asyncio.Event(), held_after=0))
    deepgram.answering.clear()
    await room.begin_saying(INGRID, ROAD)
    await room.pause()
    await until(lambda: "Finalize" in deepgram.controls)
    clock.advance(0.125)
    deepgram.answering.set()
    await until(lambda: llm.in_flight)
    clock.advance(0.375)
    slow.hold.set()
    await until(lambda: room.call.speech and room.call.speech.playback.seconds_ahead)
    clock.advance(0.0625)
    await room.listen_to_the_end()

    assert engine.calls.meters.turns[-1].stages_ms[1:] == (125, 0, 375, 0, 62.5)
    assert 500 <= engine.calls.meters.turns[-1].stages_ms[0] < 600


async def test_a_hesitation_is_waited_out(enter, home, llm, clock):
    room = await enter(INGRID)
    await room.begin_saying(INGRID, "I wanted to ask about the")
    await room.pause()
    await until(lambda: room.call.listeners[INGRID.slug].transcript.endswith("about the"))
    clock.advance(0.5)
    await room.say(INGRID, "road to the harbour.")
    await room.listen_to_the_end()

    assert [said(llm)] == [["Ingrid: I wanted to ask about the road to the harbour."]] * len(
        llm.requests
    )


async def test_an_unfinished_turn_ends_when_patience_does(enter, home, llm, clock):
    room = await enter(INGRID)
    await room.begin_saying(INGRID, "I wanted to ask about the")
    await room.pause()
    await until(lambda: room.call.listeners[INGRID.slug].transcript.endswith("about the"))
    assert (home.turns(), llm.requests) == ([], [])
    clock.advance(1)

    await until(home.turns)
    assert home.turns()[0][0] == "I wanted to ask about the"


async def test_a_sound_from_the_speaker_puts_off_the_first_word_but_no_later_one(enter, llm):
    room, knock = await enter(INGRID), b"\x00\x20" * 160 + b"\x00\xe0" * 160
    llm.script(LONG)
    await room.say(INGRID, ROAD)
    await until(lambda: room.call.speech and room.call.speech.playback.seconds_ahead > 0.3)

    room.ear.hear(INGRID, knock)
    assert room.mouth.read() is None
    room.fall_silent(INGRID)
    assert room.mouth.read()
    room.ear.hear(INGRID, knock)
    assert room.mouth.read()


async def begin_early(room, text, cartesia):
    """Returns when the reply has been voiced, and the turn is not yet over."""
    await room.begin_saying(INGRID, text)
    room.fall_silent(INGRID)
    await until(lambda: cartesia.texts)


async def test_the_reply_is_made_while_the_turn_may_go_on_and_is_held(enter, home, llm, cartesia):
    room = await enter(INGRID)
    llm.script(LONG)
    await begin_early(room, ROAD, cartesia)
    assert (room.mouth.read(), home.turns()) == (None, [])

    await room.pause()
    await room.listen_to_the_end()
    assert home.turns() == [(ROAD, "answered"), (LONG, "delivered")]
    assert (len(llm.requests), len(room.frames)) == (1, 9 * FRAMES_PER_WORD)
    assert [(each["transcript"], each["continue"]) for each in cartesia.requests] == [
        ("The road is closed ", True),
        ("until the storm has passed.", False),
    ]
    assert len({each["context_id"] for each in cartesia.requests}) == 1


async def test_a_reply_begun_in_vain_leaves_only_its_cost(enter, engine, home, llm, cartesia):
    await say(engine, "so that the price is known")
    room = await enter(INGRID)
    llm.script(
        Say("Never heard at all, this one.", hold=asyncio.Event(), held_after=5), "Both are."
    )
    await begin_early(room, ROAD, cartesia)
    await room.say(INGRID, FERRY)
    await room.listen_to_the_end()

    assert home.turns()[2:] == [(f"{ROAD} {FERRY}", "answered"), ("Both are.", "delivered")]
    assert "Never" not in home.read("channels/7.last-context.md")
    assert home.rows("SELECT cost_usd > 0 FROM calls WHERE failure = 'cancelled'") == [(1,)]
    assert "1 in vain" in latency_lines(engine, 40)[-1].plain
    assert llm.in_flight == 0


async def test_a_reply_begun_in_vain_runs_no_tool(enter, engine, home, llm, cartesia):
    room = await enter(INGRID)
    llm.script(calling("remember", "I shall note that down. ", text="Never kept."), "Both are.")
    await begin_early(room, ROAD, cartesia)
    await until(lambda: home.rows("SELECT 1 FROM calls"))
    await room.say(INGRID, FERRY)
    await room.listen_to_the_end()

    assert [each.results for each in llm.requests] == [[], []]
    assert (home.rows("SELECT text FROM memories"), home.turns()[-1][0]) == ([], "Both are.")


async def test_a_flush_in_mid_breath_costs_no_word_and_no_model_call(
    enter, home, llm, deepgram, phrasebook
):
    room, text = await enter(INGRID), "My brother took the last boat home."
    deepgram.answering.clear()
    for packet in packets(await phrasebook.clip(text, voice=OTHER_VOICE)):
        room.ear.hear(INGRID, packet)
        await asyncio.sleep(0.001)
    await until(lambda: "Finalize" in deepgram.controls)
    deepgram.answering.set()
    room.fall_silent(INGRID)
    await until(lambda: llm.requests)
    await room.pause()
    await room.listen_to_the_end()

    assert (home.turns()[0], len(llm.requests)) == ((text, "answered"), 1)


async def test_it_is_silent_before_it_is_sure_that_someone_speaks(enter, llm, phrasebook):
    room = await enter(INGRID)
    llm.script(LONG)
    await room.say(INGRID, ROAD)
    await room.listen_to(1)
    await until(lambda: room.call.speech.playback.seconds_ahead > 0.7)
    for packet in packets(bytes(6400) + await phrasebook.clip(FERRY)):
        room.ear.hear(INGRID, packet)
        if not room.mouth.read():
            break

    assert not room.call.listeners[INGRID.slug].is_talking
    assert room.call.speech.playback.seconds_ahead


async def test_a_sheets_voice_is_used_if_the_provider_has_it(enter, engine, home, llm, cartesia):
    await engine.files.reload([home.write("facts.txt", "$voice gravel")])
    room = await enter(INGRID)
    for text in (ROAD, FERRY):
        await room.say(INGRID, text)
        await room.listen_to_the_end()
        cartesia.fail_next(404)

    own = engine.settings.tts.cartesia_voice_id
    assert [each["voice"] for each in cartesia.requests] == ["gravel", "gravel", own]
    assert (home.turns()[-1], engine.calls.troubles) == (("The lamp is lit.", "delivered"), [])


async def test_an_announcement_is_spoken_and_stored(enter, engine, home):
    room = await enter(INGRID)
    announcing = asyncio.create_task(engine.inbox.announce(room.place, LONG, SPOKEN))
    await room.listen_to(9)
    await announcing

    assert home.turns() == [(LONG, "delivered")]


async def test_going_on_before_it_speaks_gets_one_answer_to_both(enter, home, llm):
    room = await enter(INGRID)
    llm.script("Never heard.", "Both are closed.")
    await room.say(INGRID, ROAD)
    await until(lambda: room.call.speech and room.call.speech.playback.seconds_ahead)
    await room.say(INGRID, FERRY)
    await until(lambda: len(llm.requests) == 2)
    await room.listen_to_the_end()

    assert home.turns() == [
        (ROAD, "answered"),
        (FERRY, "answered"),
        ("Both are closed.", "delivered"),
    ]


async def test_talked_over_it_stops_at_once_and_keeps_only_what_was_heard(enter, engine, home, llm):
    room = await enter(INGRID, TOMAS)
    llm.script(LONG, "Late again.")
    await room.say(INGRID, f"Wisp, {ROAD}")
    await room.listen_to(3.5)
    await room.begin_saying(TOMAS, FERRY)
    assert room.mouth.read() is None

    await room.pause()
    await until(lambda: len(llm.requests) == 2)
    await room.listen_to_the_end()
    assert home.turns()[1:] == [
        ("The road is closed", "cut_off"),
        (FERRY, "answered"),
        ("Late again.", "delivered"),
    ]
    assert said(llm)[1:] == ["The road is closed—", f"Tomas: {FERRY}"]
    assert engine.calls.meters.gave_way == 1


async def test_it_gives_way_as_soon_as_their_words_show_that_it_must(enter, engine, home, llm):
    room = await enter(INGRID, TOMAS)
    llm.script(LONG, "Late again.")
    await room.say(INGRID, f"Wisp, {ROAD}")
    await room.listen_to(2)
    await room.begin_saying(TOMAS, "I wanted to ask about the")
    await until(lambda: home.turns()[-1] == ("The road", "cut_off"))
    assert room.call.listeners[TOMAS.slug].is_talking

    engine.clock.advance(2)
    await until(lambda: len(llm.requests) == 2)
    await room.listen_to_the_end()
    assert (home.turns()[-1][0], engine.calls.meters.gave_way) == ("Late again.", 1)


@pytest.mark.parametrize("heard_as", ["", "Mm-hm."])
async def test_after_a_cough_or_a_murmur_it_goes_on_from_the_word_it_reached(
    enter, home, llm, heard_as
):
    room = await enter(INGRID)
    llm.script(LONG)
    await room.say(INGRID, ROAD)
    await room.listen_to(3.4)
    await room.begin_saying(INGRID, "Aha okay.", heard_as)
    assert room.mouth.read() is None

    await room.pause()
    await room.listen_to_the_end()
    assert room.frames[17:19] == room.frames[15:17]
    assert len(room.frames) == 9 * FRAMES_PER_WORD + 2
    assert (home.turns()[-1], len(llm.requests)) == ((LONG, "delivered"), 1)


async def test_in_company_it_answers_when_named_or_in_mid_exchange(enter, home, clock):
    room = await enter(INGRID, TOMAS)
    for person, text, wait_s in [
        (INGRID, FERRY, 0),
        (INGRID, f"Wisp, {ROAD}", 0),
        (INGRID, FERRY, 0),
        (INGRID, "Tomas, did you hear that?", 0),
        (TOMAS, f"Wisp, {ROAD}", 11),
        (TOMAS, FERRY, 0),
    ]:
        await room.say(person, text)
        await room.listen_to_the_end()
        clock.advance(wait_s)

    assert [
        reason.split(",")[0]
        for (reason,) in home.rows("SELECT reason FROM turns WHERE speaker IS NOT NULL")
    ] == [
        "not addressed",
        "named as Wisp",
        "in mid-exchange",
        "not addressed",
        "named as Wisp",
        "not addressed",
    ]


async def test_someone_who_leaves_in_mid_word_does_not_silence_it(enter, home, llm):
    room = await enter(INGRID, TOMAS)
    llm.script(LONG)
    await room.say(INGRID, f"Wisp, {ROAD}")
    await room.listen_to(1)
    await room.begin_saying(TOMAS, FERRY)
    room.ear.set_people([INGRID])

    await room.listen_to_the_end()
    assert home.turns()[-1] == (LONG, "delivered")


async def test_hanging_up_keeps_what_was_heard(enter, engine, home, llm):
    room = await enter(INGRID)
    llm.script(LONG)
    await room.say(INGRID, ROAD)
    await room.listen_to(2)
    await engine.calls.end()
    await engine.inbox.wait_until_idle()

    assert home.rows("SELECT text, reason FROM turns WHERE id = 2") == [
        ("The road", "the call ended")
    ]


async def test_what_is_said_aloud_stays_out_of_the_channels_chat(enter, engine, llm):
    room = await enter(INGRID)
    await room.say(INGRID, ROAD)
    await room.listen_to_the_end()
    await engine.console.say("Tomas", "did anyone mention the road", room.place)
    await engine.inbox.wait_until_idle()

    assert "north" not in llm.requests[-1].text


async def test_voice_goes_first_at_the_request_limit(enter, engine, llm):
    await engine.change_settings({"llm.max_requests": 1})
    room = await enter(INGRID)
    llm.script(slow := Say("Just one moment please.", hold=asyncio.Event()))
    others = asyncio.ensure_future(say(engine, "typed"))
    await until(lambda: llm.in_flight)
    waiting = asyncio.ensure_future(engine.models.test(Slot.MEMORY_WRITER))
    await room.say(INGRID, ROAD)
    await until(lambda: room.call.speech)
    await asyncio.sleep(0)
    slow.hold.set()
    await room.listen_to_the_end()
    await asyncio.gather(others, waiting)

    assert ROAD in llm.requests[1].text


@pytest.mark.parametrize(
    ("failure", "reason"), [(Refuse(402), "no credit"), ("*nods and leaves*", "nothing to say")]
)
async def test_a_turn_that_cannot_be_answered_is_kept(enter, home, llm, cartesia, failure, reason):
    room = await enter(INGRID)
    llm.script(failure)
    await room.say(INGRID, ROAD)
    await room.listen_to_the_end()

    assert (home.turns(), len(llm.requests)) == ([(ROAD, "failed")], 1)
    assert reason in home.rows("SELECT reason FROM turns")[0][0]
    assert ("can't answer" in "".join(cartesia.texts)) == (reason == "no credit")


async def test_a_stream_cut_short_leaves_no_half_sentence(enter, home, llm, clock):
    room = await enter(INGRID)
    llm.script(CutShort("The road is"), LONG)
    await room.say(INGRID, ROAD)
    await clock.pass_wait_of(1)
    await room.listen_to_the_end()

    assert home.turns()[-1] == (LONG, "delivered")


async def test_a_voice_that_drops_is_tried_again_from_the_word_it_reached(
    enter, engine, home, llm, cartesia
):
    room = await enter(INGRID)
    cartesia.fail_next("drop")
    llm.script(LONG)
    await room.say(INGRID, ROAD)
    await room.listen_to_the_end()

    assert LONG.endswith(cartesia.texts[-1])
    assert len(cartesia.texts[-1]) > len(LONG) / 2
    assert (home.turns()[-1], engine.calls.troubles) == ((LONG, "delivered"), [])


async def test_failing_providers_give_way_to_the_embedded_ones(
    enter, engine, home, deepgram, cartesia
):
    recogniser, voice = await ensure_speech_models()
    await engine.change_settings(
        {"voice.embedded_recogniser": recogniser.name, "tts.embedded_voice": voice.name}
    )
    room = await enter(INGRID)
    deepgram.fail_next(4001)
    cartesia.fail_next(503)
    cartesia.fail_next(503)
    await room.say(INGRID, ROAD)
    await room.listen_to_the_end()

    assert [(text.lower(), state) for text, state in home.turns()] == [
        (ROAD.lower(), "answered"),
        ("the lamp is lit.", "delivered"),
    ]
    hearing, speaking = engine.calls.troubles
    assert (hearing[:8], speaking[:8]) == ("Deepgram", "Cartesia")
    assert "stands in" in hearing
    assert "stands in" in speaking


async def test_with_nothing_to_stand_in_it_says_so_and_recovers(enter, engine, home, deepgram):
    room = await enter(INGRID)
    deepgram.fail_next(4001)
    await room.say(INGRID, ROAD)
    assert "Deepgram" in engine.calls.troubles[0]

    await room.say(INGRID, FERRY)
    await room.listen_to_the_end()
    assert (home.turns()[0], engine.calls.troubles) == ((FERRY, "answered"), [])


async def test_with_no_key_and_no_model_a_call_is_refused(home, phrasebook):
    async with home.running() as engine:
        with pytest.raises(FamiliarError, match=r"no DEEPGRAM_API_KEY, and .* is not downloaded"):
            await engine.calls.begin(Room(engine, phrasebook, [INGRID]))

        assert engine.calls.line is None


@pytest.mark.parametrize(
    ("text", "by_ear", "finished"),
    [
        ("Where is it?", 0.1, True),
        ("I think so.", None, True),
        ("I think so.", 0.1, False),
        ("I think so", 0.9, True),
        ("I think so", None, False),
        ("I went there and.", 0.9, False),
        ("Well, um.", None, False),
        ("I would like to.", None, True),
        ("I would like to", None, False),
        ("そうですね。", None, True),
    ],
)
def test_whether_a_turn_sounds_finished(text, by_ear, finished):
    assert (doubt_of_end(text, by_ear) == 0) is finished


def test_each_tolerance_talks_through_more_than_the_one_before():
    remarks = [
        "(coughs)",
        "Mm-hm.",
        "Yeah, right.",
        "Poor old Gerald.",
        "That is just as I said.",
        "Stop.",
    ]
    tolerances = ["very_meek", "meek", "average", "stubborn", "very_stubborn"]

    for rank, tolerance in enumerate(tolerances, 1):
        assert [may_carry_on(remark, tolerance) for remark in remarks] == [True] * rank + [
            False
        ] * (6 - rank)
