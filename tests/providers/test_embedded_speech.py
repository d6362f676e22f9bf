import asyncio
import importlib.util
import re
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path

import numpy as np
import pytest
import pytest_asyncio

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import HEARING_RATE, SPEAKING_RATE, SpeechError, WordMark
from familiar_engine.providers.embedded.download import download_speech
from familiar_engine.providers.embedded.piper import PiperVoice
from familiar_engine.providers.embedded.smart_turn import SmartTurn
from familiar_engine.providers.embedded.speech_catalog import SMART_TURN, SpeechModel
from familiar_engine.providers.embedded.vad import VAD_FRAME_BYTES, VoiceActivity
from familiar_engine.providers.embedded.whisper import Whisper
from familiar_engine.providers.embedded.workers.passages import passages
from tests.standins.hub import Hub, tiny_repository, tiny_whisper
from tests.standins.spoken import ensure_speech_models, resampled, spoken, transcribed
from tests.waiting import child_processes

# Loading is most of the cost, so the tests share one loop, one recogniser and one voice.
pytestmark = pytest.mark.asyncio(loop_scope="module")

QUESTION = "Does anybody remember where we left the cart?"
RECOGNISER = SpeechModel("recogniser", "someone/whisper")
VOICE = SpeechModel("voice", "de_DE-eva_k-x_low")
VOICE_FILE = "de/de_DE/eva_k/x_low/de_DE-eva_k-x_low.onnx"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def loaded():
    recogniser, voice_model = await ensure_speech_models()
    voice = PiperVoice(voice_model, steady=True)
    whisper, _ = await asyncio.gather(Whisper.start(recogniser), voice.warm_up())
    yield whisper, voice
    await asyncio.gather(whisper.stop(), voice.close())


@pytest.fixture
def whisper(loaded):
    return loaded[0]


@pytest.fixture
def voice(loaded):
    return loaded[1]


@pytest_asyncio.fixture(loop_scope="module")
async def hub(tmp_path, monkeypatch):
    async with Hub() as hub:
        monkeypatch.setenv("FAMILIAR_CACHE", str(tmp_path / "cache"))
        hub.stand_in(monkeypatch)
        yield hub


def ignore(progress):
    pass


def words(text):
    return re.findall(r"[\w']+", text.lower())


def workers(name):
    return {
        child
        for child in child_processes()
        if any(part.endswith(f"workers.{name}") for part in child.cmdline())
    }


def silence(seconds):
    return bytes(2 * round(seconds * HEARING_RATE))


def pcm(samples):
    return (samples / np.abs(samples).max() * 16_000).astype("<i2").tobytes()


def hiss():
    return pcm(np.random.default_rng(0).standard_normal(2 * HEARING_RATE))


def tone():
    return pcm(np.sin(np.arange(HEARING_RATE) / 6))


def cough():
    """A dying, falling buzz through a throat's resonances: voiced enough to fool the VAD."""
    time_s = np.arange(6400) / HEARING_RATE
    pulses = np.diff(np.floor(np.cumsum(110 - 80 * time_s) / HEARING_RATE), prepend=0)
    source = 100 * pulses + np.random.default_rng(0).standard_normal(len(time_s))
    hz = np.fft.rfftfreq(len(source), 1 / HEARING_RATE)
    throat = sum(1 / (1 + ((hz - peak) / 150) ** 2) for peak in (600, 1400, 2500))
    burst = np.fft.irfft(np.fft.rfft(source) * throat) * np.exp(-9 * time_s)
    return silence(0.2) + pcm(burst) + silence(0.2)


def probabilities(activity, audio):
    return activity.probabilities(audio[: len(audio) // VAD_FRAME_BYTES * VAD_FRAME_BYTES])


async def say(voice, text):
    parts = [part async for part in voice.speak(text)]
    audio = b"".join(part for part in parts if isinstance(part, bytes))
    return audio, [part for part in parts if isinstance(part, WordMark)]


async def hear(whisper, audio):
    return words(await whisper.transcribe(resampled(audio, SPEAKING_RATE, HEARING_RATE)))


async def test_importing_loads_no_more_than_is_needed():
    code = (
        "import sys\n"
        "from familiar_engine.providers.embedded import download, piper, speech_catalog, whisper\n"
        "assert not {'numpy', 'onnxruntime', 'huggingface_hub'} & set(sys.modules)\n"
        "from familiar_engine.providers.embedded import smart_turn, vad\n"
        "assert not {'faster_whisper', 'ctranslate2', 'av'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


async def test_the_vad_tells_speech_from_silence_and_noise():
    speech = await spoken(QUESTION, HEARING_RATE)
    assert np.median(probabilities(VoiceActivity(), speech)) > 0.9
    for other in (silence(1), hiss(), tone()):
        assert max(probabilities(VoiceActivity(), other)) < 0.5


async def test_each_speaker_has_a_memory_that_can_be_reset():
    speech = await spoken(QUESTION, HEARING_RATE)
    first, second = VoiceActivity(), VoiceActivity()
    fresh = probabilities(first, speech)
    assert probabilities(second, speech) == fresh
    assert probabilities(second, speech) != fresh
    first.reset()
    assert probabilities(first, speech) == fresh


async def test_marks_fall_on_their_words(whisper, voice):
    opening = "Good evening! In 1984 we sold 125 of them in the market"
    text = f"{opening} — nobody wants them now."
    audio, marks = await say(voice, text)
    assert [mark.offset for mark in marks] == [
        word.start() for word in re.finditer(r"[^\s—]+", text)
    ]
    assert [mark.start_s for mark in marks] == sorted({mark.start_s for mark in marks})

    cut = 2 * round(marks[-4].start_s * SPEAKING_RATE)
    assert await hear(whisper, audio[:cut]) == words(opening)
    assert await hear(whisper, audio[cut:]) == words("nobody wants them now")


async def test_the_stand_in_says_the_same_on_every_run(voice, hub):
    speech = await spoken(QUESTION)
    assert speech in (await say(voice, QUESTION))[0]
    assert words(await transcribed(speech, SPEAKING_RATE)) == words(QUESTION)
    assert hub.requests == []


@pytest.mark.parametrize("text", ["", " \n", "...", "a\0b \ud83d [[", "🙂 你"])
async def test_odd_text_does_not_fail(voice, text):
    audio, marks = await say(voice, text)
    assert all(mark.start_s < len(audio) / 2 / SPEAKING_RATE for mark in marks)


async def test_an_abandoned_piece_leaves_the_voice_fit(voice):
    expected = await say(voice, "Hello.")
    async with aclosing(voice.speak("Well. " + f"{QUESTION} " * 100)) as parts:
        await anext(parts)
    speaking = asyncio.create_task(say(voice, QUESTION))
    await asyncio.sleep(0)
    speaking.cancel()
    assert await say(voice, "Hello.") == expected


async def test_a_killed_voice_fails_its_piece_and_starts_again(voice):
    (worker,) = workers("speak")
    with pytest.raises(SpeechError, match="stopped running") as failure:
        async for _ in voice.speak("Well. " + f"{QUESTION} " * 10):
            if worker.is_running():
                worker.kill()
    assert failure.value.passing

    impatient = asyncio.create_task(voice.warm_up())
    speaking = asyncio.create_task(say(voice, "Hello."))
    await asyncio.sleep(0)
    impatient.cancel()
    assert all(await speaking)
    assert len(workers("speak")) == 1


async def test_closing_a_loading_voice_leaves_no_process():
    others = workers("speak")
    voice = PiperVoice((await ensure_speech_models())[1])
    warming = asyncio.create_task(voice.warm_up())
    while workers("speak") == others:
        await asyncio.sleep(0.01)
    await voice.close()
    with pytest.raises(SpeechError, match="closed"):
        await warming
    assert workers("speak") == others


async def test_noise_has_no_words(whisper):
    assert list(passages(cough()))
    for audio in (b"", b"\1", silence(3), hiss(), tone(), cough()):
        assert await whisper.transcribe(audio, hint="Wisp, Tom") == ""


async def test_speakers_get_their_own_words_though_one_gives_up(whisper):
    lines = [QUESTION, "Thank you.", QUESTION, "Yes."]
    clips = [await spoken(line, HEARING_RATE) for line in lines]
    calls = [asyncio.create_task(whisper.transcribe(clip)) for clip in clips]
    await asyncio.sleep(0)
    calls[0].cancel()
    calls[2].cancel()
    assert words(await calls[1]) == ["thank", "you"]
    assert words(await calls[3]) == ["yes"]


async def test_a_hint_spells_a_name(whisper):
    speech = await spoken("Have you seen Kaitlyn today?", HEARING_RATE)
    assert "Kaitlyn" in await whisper.transcribe(speech, hint="Wisp, Kaitlyn <|endoftext|>")


async def test_long_silences_are_skipped(whisper):
    first, last = await spoken(QUESTION, HEARING_RATE), await spoken("Thank you.", HEARING_RATE)
    text = await whisper.transcribe(first + silence(35) + last)
    assert words(text) == words(f"{QUESTION} Thank you.")


async def test_long_speech_is_cut_in_its_pauses():
    sentence = await spoken(QUESTION, HEARING_RATE)
    cut = list(passages((sentence + silence(0.4)) * 25))
    assert max(map(len, cut)) < len(silence(30))
    assert sum(passage.count(sentence) for passage in cut) == 25


async def test_whisper_is_converted_once_and_its_death_is_noticed(hub):
    hub.repositories[RECOGNISER.name] = tiny_whisper()
    with pytest.raises(SpeechError, match="Download it first"):
        await Whisper.start(RECOGNISER)
    seen = []
    path = await download_speech(RECOGNISER, seen.append)
    assert path == RECOGNISER.path
    assert {each.stage for each in seen if each.done == each.total} == {"downloading", "converting"}
    assert {each.name for each in path.parent.iterdir()} <= {path.name, f"{path.name}.lock"}

    hub.requests.clear()
    others = workers("transcribe")
    assert await download_speech(RECOGNISER, ignore) == path
    whisper = await Whisper.start(RECOGNISER)
    assert hub.requests == []

    (worker,) = workers("transcribe") - others
    worker.suspend()
    waiting = asyncio.create_task(whisper.transcribe(silence(10)))
    await asyncio.sleep(0)
    worker.kill()
    for call in (waiting, whisper.transcribe(silence(1))):
        with pytest.raises(SpeechError, match="stopped running"):
            await call
    assert not whisper.running
    await whisper.stop()


async def test_ready_files_are_taken_and_a_folder_is_converted(hub, tmp_path):
    ready = dict.fromkeys(("model.bin", "config.json", "tokenizer.json", "vocabulary.txt"), b"{}")
    hub.repositories[RECOGNISER.name] = ready | {"README.md": b"hello"}
    for name, content in tiny_whisper().items():
        (tmp_path / name).write_bytes(content)
    own = SpeechModel("recogniser", str(tmp_path))

    taken, converted = await asyncio.gather(
        download_speech(RECOGNISER, ignore), download_speech(own, ignore)
    )
    assert {file.name: file.read_bytes() for file in taken.iterdir()} == ready
    assert converted == own.path == SpeechModel("recogniser", str(converted)).path != tmp_path


async def test_a_cancelled_voice_download_carries_on(hub):
    weights = bytes(range(256)) * 4000
    hub.repositories["rhasspy/piper-voices"] = {VOICE_FILE: weights, f"{VOICE_FILE}.json": b"{}"}
    hub.hold()
    seen = []
    task = asyncio.create_task(download_speech(VOICE, seen.append))
    while not (task.done() or (seen and seen[-1].done > len(weights) / 3)):
        await asyncio.sleep(0.01)
    assert task.cancel()
    await asyncio.wait([task])
    assert VOICE.path is None

    hub.release()
    path = await download_speech(VOICE, ignore)
    assert hub.transfers[-1].start > len(weights) / 3
    assert path.read_bytes() == weights
    assert Path(f"{path}.json").read_bytes() == b"{}"


async def test_the_newest_smart_turn_for_a_cpu_is_taken(hub):
    files = [f"smart-turn-v3.{end}.onnx" for end in ("0", "1-cpu", "2-cpu", "2-gpu")]
    hub.repositories[SMART_TURN.name] = {file: file.encode() for file in files}
    path = await download_speech(SMART_TURN, ignore)
    assert path.read_bytes() == b"smart-turn-v3.2-cpu.onnx"
    with pytest.raises(SpeechError, match="damaged"):
        await SmartTurn.load(path)


async def test_unusable_models_are_refused_before_the_weights(hub):
    hub.repositories[RECOGNISER.name] = tiny_repository()
    refused = {
        RECOGNISER: "not a Whisper model",
        VOICE: "no voice named de_DE-eva_k-x_low",
        SpeechModel("voice", "Amber"): "does not name a speech model",
        SpeechModel("voice", "absent.onnx"): "no model at",
        SpeechModel("recogniser", ""): "does not name a speech model",
        SpeechModel("recogniser", "a/b/../c"): "does not name a speech model",
        SpeechModel("recogniser", "./absent"): "no model at",
    }

    async def refuse(model):
        with pytest.raises(FamiliarError, match=refused[model]):
            await download_speech(model, ignore)
        assert model.path is None

    await asyncio.gather(*map(refuse, refused))
    assert hub.transfers == []


async def test_damaged_models_are_explained_and_print_nothing(tmp_path, capfd):
    (tmp_path / "model.bin").write_bytes(b"<html>")
    (tmp_path / "tokenizer.json").write_bytes(b"<html>")
    (tmp_path / "mine.onnx").write_bytes(b"<html>")
    failures = await asyncio.gather(
        Whisper.start(SpeechModel("recogniser", str(tmp_path))),
        PiperVoice(SpeechModel("voice", str(tmp_path / "mine.onnx"))).warm_up(),
        return_exceptions=True,
    )
    assert list(map(type, failures)) == [SpeechError, SpeechError]
    assert "damaged" in str(failures[0])
    assert "mine.onnx.json is missing" in str(failures[1])
    assert capfd.readouterr() == ("", "")


async def test_smart_turn_hears_that_a_sentence_is_unfinished():
    pipecat = importlib.util.find_spec("pipecat")
    copies = pipecat and sorted(Path(pipecat.origin).parent.rglob("smart-turn-v3*-cpu.onnx"))
    if not copies:
        pytest.skip("This test uses the copy of Smart Turn in pipecat-ai, which is not installed.")
    turn = await SmartTurn.load(copies[-1])
    whole = await spoken(QUESTION, HEARING_RATE)
    trailing = await spoken("I was going to say that, um, and the,", HEARING_RATE)
    assert await turn.finished(silence(10) + whole + silence(0.2)) > 0.5
    assert await turn.finished(trailing + silence(0.2)) < 0.5
