"""Deepgram's SDK against a stand-in that works out the words from the audio."""

import asyncio
import logging

import av
import numpy as np
import pytest
import soxr

from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.speech import HEARING_RATE, SpeechError
from familiar_engine.providers.speech.deepgram.live import (
    FINALIZE_LIMIT_S,
    FINALIZE_REPLY_S,
    DeepgramRecogniser,
)
from tests.standins import tones
from tests.standins.deepgram import KEY, DeepgramStandIn
from tests.waiting import until

TEN = "one two three four five six seven eight nine ten"
LONG = " ".join(tones.VOCABULARY[1:46])


@pytest.fixture
async def deepgram():
    async with DeepgramStandIn() as stand_in:
        stand_in.idle_close_s = None
        yield stand_in


@pytest.fixture
def interims():
    return []


@pytest.fixture
async def listen(deepgram, bare_home, clock, interims):
    made = []

    def listen(keyterms=(), **variables):
        bare_home.add_secrets(**deepgram.environment | variables)
        secrets = Secrets(bare_home.data.env_file)
        made.append(DeepgramRecogniser(secrets, clock, interims.append, keyterms))
        return made[-1]

    yield listen
    for recogniser in made:
        await recogniser.close()


def say(recogniser, words):
    recogniser.feed(tones.encode(words, HEARING_RATE))


async def transcribe(recogniser, words):
    say(recogniser, words)
    return await recogniser.finalize()


async def start_finalizing(recogniser, words):
    pending = asyncio.create_task(transcribe(recogniser, words))
    await asyncio.sleep(0)
    return pending


def test_tones_survive_opus_and_resampling():
    words = [*tones.VOCABULARY, "no", "no"]
    samples = np.frombuffer(tones.encode(words, 48_000) + bytes(9600), "<i2")
    frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
    frame.sample_rate = 48_000
    encoder, decoder = (av.CodecContext.create("libopus", mode) for mode in "wr")
    encoder.sample_rate, encoder.format, encoder.bit_rate = 48_000, "s16", 32_000
    encoder.layout = decoder.layout = "mono"
    frames = [each for packet in encoder.encode(frame) for each in decoder.decode(packet)]
    heard = np.concatenate([each.to_ndarray()[0] for each in frames])
    assert tones.decode(soxr.resample(heard, 48_000, 16_000).tobytes(), 16_000) == words


async def test_utterances_share_one_socket(listen, deepgram):
    recogniser = listen()
    assert await transcribe(recogniser, "where is the map") == "where is the map"
    assert await recogniser.finalize() == ""
    assert await transcribe(recogniser, LONG) == LONG
    assert deepgram.connections == 1
    await recogniser.close()
    await until(lambda: not deepgram.sockets)


@pytest.mark.parametrize("cut_at_s", [0.31, 0.34, 0.38])
async def test_a_word_cut_by_a_finalize_is_heard_again_whole_and_once(listen, cut_at_s):
    recogniser, cut = listen(), 2 * round(cut_at_s * HEARING_RATE)
    audio = tones.encode("where is the map tonight", HEARING_RATE)
    recogniser.feed(audio[:cut])
    await recogniser.finalize()
    stands, _ = recogniser.take_back(audio[:cut])
    recogniser.feed(audio[cut:])

    assert f"{stands} {await recogniser.finalize()}" == "where is the map tonight"
    assert "map" not in stands


async def test_the_request(listen, deepgram):
    address = deepgram.url.replace("http", "ws") + "/"
    names = ["Wisp", "Old Tom", "Wisp", " ", *(f"Guest {number}" for number in range(200))]
    await transcribe(listen(names, DEEPGRAM_BASE_URL=address), "hello")
    (query,) = deepgram.requests
    assert (query["model"], query["language"], query["sample_rate"]) == ("nova-3", "en", "16000")
    assert query["punctuate"] == query["interim_results"] == query["mip_opt_out"] == "true"
    assert query.getall("keyterm")[:3] == ["Wisp", "Old Tom", "Guest 0"]
    assert len(" ".join(query.getall("keyterm"))) <= 500


async def test_an_older_model_gets_no_keyterms(listen, deepgram):
    recogniser = listen(["Wisp"], DEEPGRAM_MODEL="nova-2", DEEPGRAM_LANGUAGE="de")
    assert await transcribe(recogniser, "hello") == "hello"
    assert deepgram.requests[0]["language"] == "de"


async def test_interims_hold_every_word_since_the_last_finalize(listen, interims):
    recogniser = listen()
    await transcribe(recogniser, "hello")
    for _ in range(4):
        say(recogniser, TEN)
    await until(lambda: interims and len(interims[-1].split()) == 40)
    assert interims[0] == TEN
    assert interims[-1] == " ".join([TEN] * 4)


async def test_audio_fed_during_a_finalize_belongs_to_the_next(listen, deepgram):
    recogniser = listen()
    deepgram.answering.clear()
    first = await start_finalizing(recogniser, "open the door")
    second = await start_finalizing(recogniser, "please")
    say(recogniser, "thanks")
    deepgram.answering.set()
    assert [await first, await second] == ["open the door", "please"]
    assert await recogniser.finalize() == "thanks"


@pytest.mark.parametrize("reply", ["late", "never"])
async def test_an_unanswered_finalize_keeps_what_it_has_and_leaks_nothing(
    listen, deepgram, clock, interims, reply
):
    recogniser = listen()
    say(recogniser, TEN)
    await until(lambda: interims)
    deepgram.answering.clear() if reply == "late" else deepgram.fail_next("hang")
    pending = await start_finalizing(recogniser, "dragon")
    await clock.pass_wait_of(FINALIZE_REPLY_S)
    assert await pending == TEN
    pending = await start_finalizing(recogniser, "goodbye")
    deepgram.answering.set()
    assert await pending == "goodbye"


async def test_a_cancelled_finalize_leaks_nothing(listen):
    recogniser = listen()
    (await start_finalizing(recogniser, "wait")).cancel()
    assert await transcribe(recogniser, "hello") == "hello"


@pytest.mark.parametrize("how", ["drop", 1011, 1000])
@pytest.mark.parametrize("replay_s", [5, 0.37])
async def test_a_drop_mid_utterance_loses_and_doubles_nothing(
    listen, deepgram, interims, how, replay_s
):
    recogniser = listen(DEEPGRAM_REPLAY_BUFFER_S=replay_s)
    said = " ".join(LONG.split()[:40])
    say(recogniser, said)
    await until(lambda: said in interims)
    deepgram.fail_next(how)
    assert await transcribe(recogniser, "gold key") == f"{said} gold key"
    assert deepgram.connections == 2


async def test_a_drop_during_a_finalize_sends_it_again(listen, deepgram):
    recogniser = listen()
    deepgram.answering.clear()
    pending = await start_finalizing(recogniser, "tell me a story")
    say(recogniser, "please")
    await until(lambda: "Finalize" in deepgram.controls)
    await deepgram.close_sockets(1011)
    deepgram.answering.set()
    assert await pending == "tell me a story"
    assert await recogniser.finalize() == "please"


async def test_silence_is_bridged_by_keep_alives_and_one_silent_frame(listen, deepgram, clock):
    recogniser = listen()
    for count in (1, 2):
        await clock.pass_wait_of(3)
        await until(lambda count=count: deepgram.controls == ["KeepAlive"] * count)
        await until(lambda: deepgram.audio_bytes)

    assert deepgram.audio_bytes == 2 * HEARING_RATE // 100
    assert await transcribe(recogniser, "where is the map") == "where is the map"


async def test_a_socket_closed_for_idleness_is_reopened(listen, deepgram):
    deepgram.idle_close_s = 0.05
    listen()
    await until(lambda: deepgram.connections == 2)


async def test_waits_double_up_to_the_cap_and_then_it_gives_up(listen, deepgram, clock):
    for _ in range(6):
        deepgram.fail_next(503)
    recogniser = listen(DEEPGRAM_RECONNECT_BACKOFF_CAP_S=5)
    for wait_s in (1, 2, 4, 5):
        await clock.pass_wait_of(wait_s)
    with pytest.raises(SpeechError, match="Deepgram failed with HTTP 503") as raised:
        await transcribe(recogniser, "hello")
    assert not raised.value.passing
    assert len(deepgram.requests) == 6


async def test_a_finalize_in_an_outage_fails_and_the_next_one_works(listen, deepgram, clock):
    for _ in range(5):
        deepgram.fail_next(503)
    recogniser = listen(DEEPGRAM_RECONNECT_BACKOFF_CAP_S=6)
    for wait_s in (1, 2, 4):
        await clock.pass_wait_of(wait_s)
    pending = await start_finalizing(recogniser, "wait")
    await until(lambda: any(due_s == clock.elapsed_s + 6 for due_s, _ in clock._alarms))
    await clock.pass_wait_of(FINALIZE_LIMIT_S)
    with pytest.raises(SpeechError, match="Deepgram cannot be reached") as raised:
        await pending
    assert raised.value.passing
    await clock.pass_wait_of(6 - FINALIZE_LIMIT_S)
    assert await transcribe(recogniser, "hello") == "hello"


@pytest.mark.parametrize("code", [1008, 4001])
async def test_some_close_codes_are_final(listen, deepgram, code):
    deepgram.fail_next(code)
    with pytest.raises(SpeechError, match=f"code {code}") as raised:
        await transcribe(listen(), "hello")
    assert not raised.value.passing
    assert deepgram.connections == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DEEPGRAM_API_KEY", ""),
        ("DEEPGRAM_API_KEY", "not-the-right-key"),
        ("DEEPGRAM_MODEL", "unheard-of"),
        ("DEEPGRAM_BASE_URL", "127.0.0.1"),
        ("DEEPGRAM_REPLAY_BUFFER_S", "nan"),
        ("DEEPGRAM_KEEPALIVE_INTERVAL_S", "-3"),
        ("DEEPGRAM_RECONNECT_MAX_ATTEMPTS", "2.5"),
        ("DEEPGRAM_RECONNECT_BACKOFF_CAP_S", "soon"),
    ],
)
async def test_a_bad_variable_is_named(listen, name, value):
    recogniser = listen(**{name: value})
    for _ in range(2):
        with pytest.raises(SpeechError, match=name) as raised:
            await transcribe(recogniser, "hello")
        assert not raised.value.passing
        assert not value or value not in str(raised.value)


async def test_closing_ends_a_pending_finalize(listen, deepgram):
    recogniser = listen()
    deepgram.answering.clear()
    pending = await start_finalizing(recogniser, "hello")
    await recogniser.close()
    with pytest.raises(SpeechError, match="closed"):
        await pending


async def test_punctuation_arrives_and_nothing_is_logged(listen, deepgram, caplog):
    caplog.set_level(logging.DEBUG)
    deepgram.transcribe = lambda _: [("Where", 0, 0.02), ("is", 0.02, 0.04), ("it?", 0.04, 0.06)]
    assert await transcribe(listen(), "yes") == "Where is it?"
    assert KEY not in caplog.text
    assert "Where" not in caplog.text
