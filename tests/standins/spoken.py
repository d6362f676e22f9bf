"""Real speech for tests: Piper to say things, and Whisper to hear what was said.

Models and results stay in the user's own cache, wherever a test has pointed FAMILIAR_CACHE or
HF_ENDPOINT. The first use downloads 354 MB.
"""

import asyncio
import hashlib
import os
import subprocess
import sys
import uuid
from unittest import mock

import numpy as np
import pytest
import soxr

from familiar_engine.domain.speech import HEARING_RATE, SPEAKING_RATE
from familiar_engine.providers.embedded.catalog import models_folder
from familiar_engine.providers.embedded.piper import PiperVoice
from familiar_engine.providers.embedded.speech_catalog import SpeechModel
from familiar_engine.providers.embedded.whisper import Whisper

RECOGNISER = "openai/whisper-base"
VOICE = "en_US-ljspeech-medium"
OTHER_VOICE = "en_US-john-medium"

# Taken on import, before any fixture has changed it.
_USER_ENVIRONMENT = dict(os.environ)
_RESULTS = models_folder().parent / "test-speech"
_AUDIBLE = 300
_UNREACHABLE = 75
_DOWNLOAD = f"""
import asyncio, sys
from familiar_engine.providers.embedded.download import HubUnreachableError, download_speech
from familiar_engine.providers.embedded.speech_catalog import SpeechModel
try:
    asyncio.run(download_speech(SpeechModel(*sys.argv[1:]), lambda progress: None))
except HubUnreachableError as error:
    print(error, file=sys.stderr)
    sys.exit({_UNREACHABLE})
"""


async def ensure_speech_models():
    """The recogniser and the voice, each named by its path, so that any cache will do."""
    return await ensure_model("recogniser", RECOGNISER), await ensure_model("voice", VOICE)


async def ensure_model(kind, name):
    if _path_for_user(kind, name) is None:
        # In another process, since the test's own tasks still need the test's environment.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", _DOWNLOAD, kind, name),
            env=_USER_ENVIRONMENT,
            stderr=subprocess.PIPE,
        )
        complaint = (await process.communicate())[1].decode()
        if process.returncode == _UNREACHABLE and not os.environ.get("CI"):
            pytest.skip(f"This test needs a real speech model. {complaint}")
        assert process.returncode == 0, complaint
    return SpeechModel(kind, str(_path_for_user(kind, name)))


async def spoken(text, rate=SPEAKING_RATE, voice=VOICE):
    """`text` as mono 16-bit audio with no silence at either end, the same on every run."""
    kept = _result_file("pcm", voice, text)
    if not kept.exists():
        piper = PiperVoice(await ensure_model("voice", voice), steady=True)
        try:
            parts = [part async for part in piper.speak(text) if isinstance(part, bytes)]
        finally:
            await piper.close()
        _keep(kept, trimmed(b"".join(parts)))
    return resampled(kept.read_bytes(), SPEAKING_RATE, rate)


async def transcribed(audio, rate=SPEAKING_RATE):
    kept = _result_file("txt", RECOGNISER, rate, hashlib.sha256(audio).hexdigest())
    if not kept.exists():
        whisper = await Whisper.start(await ensure_model("recogniser", RECOGNISER))
        try:
            text = await whisper.transcribe(resampled(audio, rate, HEARING_RATE))
        finally:
            await whisper.stop()
        _keep(kept, text.encode())
    return kept.read_bytes().decode()


def resampled(audio, rate, new_rate):
    if rate == new_rate:
        return bytes(audio)
    # Given integers, soxr would add random dither.
    samples = soxr.resample(np.frombuffer(audio, "<i2").astype(np.float32), rate, new_rate)
    return samples.round().clip(-32_768, 32_767).astype("<i2").tobytes()


def trimmed(audio):
    audible = np.flatnonzero(np.abs(np.frombuffer(audio, "<i2").astype(int)) > _AUDIBLE)
    return audio[2 * audible[0] : 2 * audible[-1] + 2] if len(audible) else b""


def _path_for_user(kind, name):
    with mock.patch.dict(os.environ, FAMILIAR_CACHE=str(_RESULTS.parent)):
        return SpeechModel(kind, name).path


def _result_file(suffix, *key):
    return _RESULTS / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.{suffix}"


def _keep(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    # Tests in other processes may be reading or writing the same result.
    draft = path.with_name(uuid.uuid4().hex)
    draft.write_bytes(content)
    draft.replace(path)
