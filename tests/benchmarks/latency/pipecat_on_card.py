"""A Pipecat bot on its own local transport, with the benchmark's card in place of PyAudio.

It runs in Pipecat's environment, and takes the name of one of the set-ups in `user_params`.
"""

import asyncio
import os
import re
import sys
import threading
from types import SimpleNamespace

from loguru import logger
from pipecat.audio.turn.smart_turn.base_smart_turn import SmartTurnParams
from pipecat.audio.turn.smart_turn.local_smart_turn_v3 import LocalSmartTurnAnalyzerV3
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADParams
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.processors.aggregators.llm_text_processor import LLMTextProcessor
from pipecat.services.cartesia.tts import CartesiaTTSService
from pipecat.services.deepgram.stt import DeepgramSTTService
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.turns.user_start import MinWordsUserTurnStartStrategy
from pipecat.turns.user_stop import TurnAnalyzerUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.utils.text.base_text_aggregator import Aggregation, BaseTextAggregator, TextType
from pipecat.workers.runner import WorkerRunner

from tests.benchmarks.latency.card import FRAME_S, MICROPHONE_RATE, Card
from tests.standins.loopback import refuse_other_hosts

_PUNCTUATED = re.compile(r".*[,;:.?!]$")
_FOUR_WORDS = re.compile(r"\s*(?:\S+\s+){4}")
_SENTENCE = re.compile(r".*[.?!]$")


class Stream:
    """PyAudio's. A write returns once the card has taken it, so nothing queues up behind it."""

    def __init__(self, card, *, rate, stream_callback=None, **_):
        self._card, self._rate, self._callback = card, rate, stream_callback
        self._unplayed = b""
        self._size = 2 * round(rate * FRAME_S)
        self._taken = threading.Condition()

    def start_stream(self):
        if self._callback:
            assert self._rate == MICROPHONE_RATE
            self._card.capture = lambda frame: self._callback(frame.tobytes(), len(frame), None, 0)
        else:
            self._card.play = self._play
            self._card.tell("ready")

    def write(self, audio):
        with self._taken:
            self._unplayed += audio
            self._taken.wait_for(lambda: len(self._unplayed) < self._size)

    def _play(self):
        with self._taken:
            frame, self._unplayed = self._unplayed[: self._size], self._unplayed[self._size :]
            self._taken.notify()
        return self._rate, frame.ljust(self._size, b"\0")


class EarlyStart(BaseTextAggregator):
    """The smallest first piece that the benchmark allows, and then sentences."""

    _held, _is_first = "", True

    @property
    def text(self):
        return Aggregation(self._held.strip(), TextType.SENTENCE)

    async def aggregate(self, text):
        self._held += text
        for pattern in (_FOUR_WORDS, _PUNCTUATED) if self._is_first else (_SENTENCE,):
            if piece := pattern.match(self._held):
                self._held, self._is_first = self._held[piece.end() :], False
                yield Aggregation(piece[0].strip(), TextType.SENTENCE)
                return

    async def flush(self):
        rest = self.text
        await self.reset()
        return rest if rest.text else None

    async def reset(self):
        self._held, self._is_first = "", True

    handle_interruption = reset


def user_params(set_up):
    if set_up == "defaults":
        return LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    quick = VADParams(confidence=0.6, start_secs=0.064, stop_secs=0.096, min_volume=0)
    judge = LocalSmartTurnAnalyzerV3(params=SmartTurnParams(stop_secs=1))
    strategies = UserTurnStrategies(
        start=[MinWordsUserTurnStartStrategy(min_words=2)] if set_up == "min-words" else None,
        stop=[TurnAnalyzerUserTurnStopStrategy(turn_analyzer=judge)],
    )
    return LLMUserAggregatorParams(
        vad_analyzer=SileroVADAnalyzer(params=quick), user_turn_strategies=strategies
    )


def local_transport(card):
    devices = SimpleNamespace(
        open=lambda **options: Stream(card, **options), get_format_from_width=lambda width: width
    )
    sys.modules["pyaudio"] = SimpleNamespace(PyAudio=lambda: devices, paContinue=0)
    from pipecat.transports.local.audio import LocalAudioTransport, LocalAudioTransportParams

    # Its default is 40 ms writes, of which the second half would delay falling silent.
    return LocalAudioTransport(
        LocalAudioTransportParams(
            audio_in_enabled=True, audio_out_enabled=True, audio_out_10ms_chunks=2
        )
    )


async def main(set_up):
    card, given, is_tuned = Card(), os.environ, set_up != "defaults"
    transport = local_transport(card)
    hearing = {"settings": DeepgramSTTService.Settings(endpointing=False), "ttfs_p99_latency": 0.27}
    recogniser = DeepgramSTTService(
        api_key=given["DEEPGRAM_API_KEY"],
        base_url=given["DEEPGRAM_BASE_URL"],
        **(hearing if is_tuned else {}),
    )
    model = OpenAILLMService(
        api_key=given["OPENROUTER_API_KEY"],
        base_url=given["OPENROUTER_API_BASE"],
        settings=OpenAILLMService.Settings(system_instruction="You are Wisp. Answer briefly."),
    )
    voice = CartesiaTTSService(
        api_key=given["CARTESIA_API_KEY"],
        url=given["CARTESIA_BASE_URL"].replace("http", "ws") + "/tts/websocket",
        settings=CartesiaTTSService.Settings(voice="wisp"),
    )
    user, assistant = LLMContextAggregatorPair(LLMContext(), user_params=user_params(set_up))
    cutter = [LLMTextProcessor(text_aggregator=EarlyStart())] if is_tuned else []
    stages = [transport.input(), recogniser, user, model, *cutter, voice, transport.output()]
    runner = WorkerRunner()
    await runner.add_workers(PipelineWorker(Pipeline([*stages, assistant])))
    card.start()
    await runner.run()


if __name__ == "__main__":
    sys.addaudithook(refuse_other_hosts)
    # It logs at DEBUG unless told otherwise, which no deployment would pay for.
    logger.remove()
    logger.add(sys.stderr, level=os.environ.get("PIPECAT_LOG", "ERROR"))
    asyncio.run(main(sys.argv[1]))
