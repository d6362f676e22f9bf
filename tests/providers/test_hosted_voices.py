"""Each voice's real SDK against a stand-in that speaks one tone for each word."""

import asyncio
import logging
import traceback
from contextlib import aclosing

import pytest

from familiar_engine.config.layers import read_settings
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.speech import SPEAKING_RATE, SpeechError, WordMark
from familiar_engine.providers.speech.cartesia import CartesiaVoice
from familiar_engine.providers.speech.hosted_voice import STALL_S, Piece
from tests.standins import tones
from tests.standins.cartesia import CartesiaStandIn
from tests.waiting import until

PROVIDERS = {
    "cartesia": (CartesiaVoice, CartesiaStandIn),
}


def only(*providers):
    return pytest.mark.parametrize("provider", providers)


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
async def service(provider):
    async with PROVIDERS[provider][1]() as stand_in:
        yield stand_in


@pytest.fixture
async def make_voice(provider, service, bare_home, clock):
    made = []

    def make_voice(variables=None, **changes):
        bare_home.add_secrets(**service.environment | (variables or {}))
        settings = read_settings(bare_home.folder)[0].tts.model_copy(update=changes)
        made.append(PROVIDERS[provider][0](settings, Secrets(bare_home.data.env_file), clock))
        return made[-1]

    yield make_voice
    for voice in made:
        await voice.close()


@pytest.fixture
def voice(make_voice):
    return make_voice()


async def record(voice, text):
    made = [each async for each in voice.speak(text)]
    chunks = [each for each in made if isinstance(each, bytes)]
    assert all(chunk and len(chunk) % 2 == 0 for chunk in chunks)
    return b"".join(chunks), [each for each in made if isinstance(each, WordMark)]


async def hear(voice, text):
    audio, _ = await record(voice, text)
    return " ".join(tones.decode(audio, SPEAKING_RATE))


async def first_audio(speech):
    while not isinstance(await anext(speech), bytes):
        pass


def key_name(service):
    return next(name for name in service.environment if name.endswith("KEY"))


async def test_the_words_are_spoken_and_timed(voice, service):
    text = 'The road, "the north road", is closed.'
    audio, marks = await record(voice, text)
    assert " ".join(tones.decode(audio, SPEAKING_RATE)) == "the road the north road is closed"
    assert len(audio) == 2 * round(0.7 * SPEAKING_RATE)
    assert [mark.offset for mark in marks] == [0, 4, 10, 15, 21, 28, 31]
    assert [mark.start_s for mark in marks] == pytest.approx([n / 10 for n in range(7)])
    assert service.texts == [text]


async def test_a_text_with_nothing_to_pronounce_is_not_sent(voice, service):
    assert await record(voice, " ... ") == (b"", [])
    assert not service.requests


async def test_a_piece_closed_midway_never_reaches_the_next(voice, service):
    hold = service.hold = asyncio.Event()
    async with aclosing(voice.speak("one two three")) as speech:
        await first_audio(speech)
    hold.set()
    assert await hear(voice, "hello wisp") == "hello wisp"


async def test_a_piece_cancelled_before_its_audio_leaves_the_voice_fit(voice, service):
    service.fail_next("hang")
    speaking = asyncio.create_task(hear(voice, "one two"))
    await until(lambda: service.texts)
    speaking.cancel()
    await asyncio.wait([speaking])
    assert await hear(voice, "hello") == "hello"


@pytest.mark.parametrize("how", ["drop", 503, 429])
async def test_a_passing_failure_is_reported_and_passes(voice, service, provider, how):
    await voice.warm_up()
    service.fail_next(how)
    with pytest.raises(SpeechError, match=provider.title()) as raised:
        await hear(voice, "gold dragon")
    assert raised.value.passing
    assert "gold dragon" not in str(raised.value)
    assert await hear(voice, "hello") == "hello"


async def test_a_silent_service_times_out(voice, service, clock):
    service.fail_next("hang")
    speaking = asyncio.create_task(hear(voice, "one two"))
    await until(lambda: service.texts)
    await clock.pass_wait_of(STALL_S)
    with pytest.raises(SpeechError, match="did not answer") as raised:
        await speaking
    assert raised.value.passing
    assert await hear(voice, "hello") == "hello"


@pytest.mark.parametrize("key", ["", "not-the-right-key"])
async def test_a_missing_or_wrong_key_is_named_and_not_shown(make_voice, service, key):
    voice = make_voice({key_name(service): key})
    with pytest.raises(SpeechError, match=key_name(service)) as raised:
        await hear(voice, "hello")
    assert not raised.value.passing
    assert "not-the-right" not in "".join(traceback.format_exception(raised.value))


async def test_a_refused_request_names_the_settings(voice, service, provider):
    service.fail_next(400)
    with pytest.raises(SpeechError, match=f"tts.{provider}_voice") as raised:
        await hear(voice, "hello")
    assert not raised.value.passing


async def test_closing_the_voice_ends_a_piece(voice, service):
    service.fail_next("hang")
    speaking = asyncio.create_task(hear(voice, "one two"))
    await until(lambda: service.texts)
    await voice.close()
    with pytest.raises(SpeechError, match="closed"):
        await speaking
    await until(lambda: not service.sockets)


async def test_neither_key_nor_words_are_logged(voice, service, caplog):
    caplog.set_level(logging.DEBUG)
    await hear(voice, "gold dragon")
    assert "marked-key" not in caplog.text
    assert "dragon" not in caplog.text


@only("cartesia")
async def test_one_warm_socket_serves_until_it_is_closed_for_idleness(voice, service):
    await voice.warm_up()
    await until(lambda: service.connections)
    assert [await hear(voice, word) for word in ("one", "two")] == ["one", "two"]
    assert service.connections == 1
    await service.close_sockets()
    await until(lambda: not service.sockets)
    assert await hear(voice, "three") == "three"
    assert service.connections == 2


@only("cartesia")
async def test_cartesia_is_told_of_a_cancellation_and_its_late_chunks_are_dropped(voice, service):
    first_hold = service.hold = asyncio.Event()
    async with aclosing(voice.speak("one two three")) as speech:
        await first_audio(speech)
    second_hold = service.hold = asyncio.Event()
    speaking = asyncio.create_task(hear(voice, "hello wisp"))
    await until(lambda: len(service.texts) == 2)
    first_hold.set()
    await until(lambda: service.finished)
    second_hold.set()
    assert await speaking == "hello wisp"
    assert service.cancelled == [service.requests[0]["context_id"]]
    assert service.connections == 1


def test_a_piece_keeps_samples_whole_and_skips_words_that_the_text_lacks():
    piece = Piece("I have 5 often, ten.")
    piece.add_audio(b"abc")
    piece.add_audio(b"d")
    for start_s, word in enumerate(["i", "have", "five", ",", "ten"]):
        piece.add_word(word, start_s)
    made = [piece.made.get_nowait() for _ in range(piece.made.qsize())]
    assert made == [b"ab", b"cd", WordMark(0, 0), WordMark(2, 1), WordMark(16, 4)]
