"""`familiar run` and `familiar voice`, and the slash commands that reach speech and Twitch."""

import asyncio
import os
import time
import wave
from contextlib import suppress
from unittest.mock import patch

from familiar_engine.domain.speech import HEARING_RATE
from tests.benchmarks.text.slash import SlashTimer
from tests.standins.cartesia import CartesiaStandIn
from tests.standins.deepgram import DeepgramStandIn
from tests.standins.phrasebook import Phrasebook
from tests.standins.twitch import TwitchStandIn


async def time_services(home, inn, scratch, note):
    async with (
        DeepgramStandIn() as deepgram,
        CartesiaStandIn() as cartesia,
        TwitchStandIn() as twitch,
    ):
        phrasebook = Phrasebook()
        deepgram.transcribe, deepgram.idle_close_s = phrasebook.transcribe, None
        environment = deepgram.environment | cartesia.environment | twitch.environment
        with patch.dict(os.environ, environment, STAND_IN_DISCORD=inn.tavern.discord.url):
            await home.shell("config", "set", "tts.provider", "cartesia")
            await inn.hall.join(inn.ingrid)
            question = await phrasebook.clip("Is the north road open?")
            for _ in range(3):
                await _time_run(home, inn, note)
                await _time_voice(home, question, scratch, note)


async def _time_run(home, inn, note):
    timer, started = SlashTimer(inn, note), time.perf_counter()
    process = await home.start("run", module="tests.standins.familiar_on_loopback")
    try:
        while b"Discord: connected" not in (line := await process.stderr.readline()):
            assert line, "It stopped."
        note("familiar run, to connected, ms", (time.perf_counter() - started) * 1000)
        await inn.tavern.say(inn.ingrid, "Wisp?")
        while "lamp" not in (await inn.tavern.next_message()).content:
            pass
        note("familiar run, to first reply, ms", (time.perf_counter() - started) * 1000)
        await asyncio.sleep(3)
        await timer.command("twitch connect", "Following")
        await timer.command("twitch disconnect", "No longer")
        await timer.command("subscribe-my-voice", "Joined", by=inn.ingrid)
        await asyncio.sleep(2)
        await timer.command("unsubscribe-voice", "left")
    finally:
        stopping = time.perf_counter()
        with suppress(ProcessLookupError):
            process.terminate()
        _, errors = await process.communicate()
    assert process.returncode == 0, errors
    note("familiar run, SIGTERM to exit, ms", (time.perf_counter() - stopping) * 1000)


async def _time_voice(home, question, scratch, note):
    heard, said = scratch / "question.wav", scratch / "answer.wav"
    with wave.open(str(heard), "wb") as file:
        file.setparams((1, 2, HEARING_RATE, 0, "NONE", ""))
        file.writeframes(question)
    started = time.perf_counter()
    outcome = await home.shell("voice", "--input", heard, "--output", said)
    took_s = time.perf_counter() - started
    assert (outcome.code, "Wisp: " in outcome.out) == (0, True), outcome.err
    with wave.open(str(said)) as file:
        audio_s = file.getnframes() / file.getframerate()
    note("familiar voice, beyond its audio, ms", (took_s - audio_s) * 1000)
