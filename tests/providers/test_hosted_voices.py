"""Each voice's real SDK against a stand-in that speaks one tone for each word."""

import asyncio
import logging
import traceback
from contextlib import aclosing
from xml.etree import ElementTree

import pytest

from familiar_engine.config.layers import read_settings
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.speech import SPEAKING_RATE, SpeechError, WordMark
from familiar_engine.providers.speech.azure import AzureVoice
from familiar_engine.providers.speech.cartesia import CONTEXT_LASTS_S, CartesiaVoice
from familiar_engine.providers.speech.gemini import GeminiVoice
from familiar_engine.providers.speech.hosted_voice import STALL_S, Piece
from tests.standins import tones
from tests.standins.azure import AzureStandIn
from tests.standins.cartesia import CartesiaStandIn
from tests.standins.gemini import GeminiStandIn
from tests.waiting import until

PROVIDERS = {
    "azure": (AzureVoice, AzureStandIn),
    "cartesia": (CartesiaVoice, CartesiaStandIn),
    "gemini": (GeminiVoice, GeminiStandIn),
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


async def record(voice, text, rest=None):
    made = [each async for each in voice.speak(text, rest)]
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


@only("cartesia")
@pytest.mark.parametrize("is_late", [False, True])
async def test_the_rest_of_a_clause_joins_its_context_unless_that_would_have_expired(
    voice, service, clock, is_late
):
    rest = asyncio.get_running_loop().create_future()
    recording = asyncio.create_task(record(voice, "the north", rest))
    await until(lambda: service.texts)
    if is_late:
        await clock.pass_wait_of(CONTEXT_LASTS_S)
        await until(lambda: service.finished)
        service.expire_contexts()
        clock.advance(STALL_S)  # A slow model is no fault of the voice's.
        await until(lambda: all(due_s > clock.elapsed_s for due_s, _ in clock._alarms))
    rest.set_result(" road is closed")
    audio, marks = await recording

    assert " ".join(tones.decode(audio, SPEAKING_RATE)) == "the north road is closed"
    assert [mark.offset for mark in marks] == [0, 4, 10, 15, 18]
    assert [mark.start_s for mark in marks] == pytest.approx([n / 10 for n in range(5)])
    assert len({request["context_id"] for request in service.requests}) == 1 + is_late


@only("azure")
async def test_azure_takes_the_address_that_its_portal_shows(make_voice, service):
    voice = make_voice({"AZURE_SPEECH_ENDPOINT": f"{service.url}/"})
    assert await hear(voice, "hello") == "hello"


@only("gemini")
async def test_a_stored_gemini_voice_is_named_by_its_id(make_voice, service):
    await hear(make_voice(gemini_voice="voice_k3x9"), "hello")
    config = service.requests[0]["generationConfig"]["speechConfig"]
    assert list(config.values()) == [{"voice": "voice_k3x9"}]


@only("azure")
async def test_azure_connects_again_after_a_stop(voice, service):
    service.hold = asyncio.Event()
    async with aclosing(voice.speak("one two three")) as speech:
        await first_audio(speech)
    await until(lambda: service.connections == 2 and len(service.sockets) == 1)
    assert await hear(voice, "hello") == "hello"


@only("azure")
async def test_azure_connects_ahead_and_keeps_its_socket(voice, service):
    await voice.warm_up()
    await until(lambda: service.connections)
    await hear(voice, "one")
    # The SDK starts afresh if a piece comes before its handshake has ended.
    connections = service.connections
    assert await hear(voice, "two") == "two"
    assert service.connections == connections


@only("azure")
async def test_text_stays_text_in_ssml(make_voice, service):
    name = """x"><audio src='y'/>Neural"""
    text = '</voice><break time="9s"/> R&D &amp; ]]> <!-- café 🐉 \x00\x1b\ud800 gold'
    audio, marks = await record(make_voice(azure_voice=name), text)
    (element,) = ElementTree.fromstring(service.requests[0])
    assert (element.get("name"), len(element)) == (name, 0)
    assert element.text == text.replace("\x00\x1b\ud800", "   ")
    assert tones.decode(audio, SPEAKING_RATE)[-1] == text[marks[-1].offset :] == "gold"


@only("azure")
async def test_azure_needs_a_region_or_an_endpoint(make_voice, monkeypatch):
    monkeypatch.delenv("AZURE_SPEECH_REGION", raising=False)
    with pytest.raises(SpeechError, match="AZURE_SPEECH_REGION") as raised:
        await make_voice({"AZURE_SPEECH_ENDPOINT": ""}).warm_up()
    assert not raised.value.passing


DIRECTION = {
    "gemini_audio_profile": "a keeper",
    "gemini_scene": "an inn",
    "gemini_context": "closing time",
    "gemini_style": "dry",
    "gemini_pace": "slow",
    "gemini_accent": "Irish",
}
NOTES = (
    "Audio Profile: a keeper\nScene: an inn\nContext: closing time\n"
    "Director's Notes: Style: dry; Pace: slow; Accent: Irish"
)
TAGGED = "[whispers] Hello [laughs] wisp [short pause] please"


@only("gemini")
@pytest.mark.parametrize(
    ("model", "part"),
    [
        (
            "gemini-3.1-flash-tts-preview",
            {"text": f"{NOTES}\n\nSpeak only this transcript:\n{TAGGED}"},
        ),
        (
            "gemini-3.8-flash-lite-tts",
            {
                "text": "Hello <laugh> wisp <short pause> please",
                "speechMetadata": {"style": f"{NOTES}\nwhispers"},
            },
        ),
    ],
)
async def test_each_gemini_is_directed_in_its_own_form(make_voice, service, model, part):
    audio, marks = await record(make_voice(gemini_model=model, **DIRECTION), TAGGED)
    assert service.requests[0]["contents"] == [{"role": "user", "parts": [part]}]
    assert "Kore" in str(service.requests[0]["generationConfig"]["speechConfig"])
    assert tones.decode(audio, SPEAKING_RATE) == ["hello", "wisp", "please"]
    assert [TAGGED[mark.offset] for mark in marks] == ["H", "w", "p"]


@only("gemini")
@pytest.mark.parametrize("model", ["gemini-2.5-flash-preview-tts", "gemini-3.8-flash-tts"])
async def test_an_undirected_gemini_gets_only_the_text(make_voice, service, model):
    key = service.environment["GEMINI_API_KEY"]
    voice = make_voice({"GEMINI_API_KEY": "", "GOOGLE_API_KEY": key}, gemini_model=model)
    await voice.warm_up()
    assert service.connections == 1
    await hear(voice, "Hello.")
    assert service.requests[0]["contents"][0]["parts"] == [{"text": "Hello."}]
    assert service.connections == 1


@only("gemini")
@pytest.mark.parametrize(("how", "cause"), [("blocked", "would not say"), ("mute", "no audio")])
async def test_a_gemini_reply_without_speech_is_a_failure(voice, service, how, cause):
    service.fail_next(how)
    with pytest.raises(SpeechError, match=cause):
        await hear(voice, "hello")


@only("gemini")
async def test_closing_a_piece_ends_geminis_stream(voice, service):
    service.hold = asyncio.Event()
    async with aclosing(voice.speak("one two three")) as speech:
        await first_audio(speech)
    await until(lambda: not service.streaming)


def test_a_piece_keeps_samples_whole_and_skips_words_that_the_text_lacks():
    piece = Piece("I have 5 often, ten.")
    piece.add_audio(b"abc")
    piece.add_audio(b"d")
    for start_s, word in enumerate(["i", "have", "five", ",", "ten"]):
        piece.add_word(word, start_s)
    made = [piece.made.get_nowait() for _ in range(piece.made.qsize())]
    assert made == [b"ab", b"cd", WordMark(0, 0), WordMark(2, 1), WordMark(16, 4)]
