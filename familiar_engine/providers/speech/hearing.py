"""The familiar's hearing for the length of a call, whoever has to provide it."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Self

from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import HEARING_RATE, SpeechError
from familiar_engine.providers.embedded.speech_catalog import SMART_TURN
from familiar_engine.providers.embedded.whisper import Whisper
from familiar_engine.providers.speech.choice import EMBEDDED, SpeechChoice, recogniser_of
from familiar_engine.providers.speech.fallback import Fallback, load
from familiar_engine.providers.speech.sound_files import seconds_of

if TYPE_CHECKING:
    from familiar_engine.providers.embedded.smart_turn import SmartTurn
    from familiar_engine.providers.embedded.vad import VoiceActivity
    from familiar_engine.providers.speech.deepgram.live import DeepgramRecogniser

# A flush that comes too soon costs Deepgram one word heard again, but Whisper a whole reading.
_HOSTED_QUIET_S, _EMBEDDED_QUIET_S = 0.03, 0.12
_SHORT_STRETCH_BYTES = 5 * 2 * HEARING_RATE


class Hearing:
    """`names` are words that the recogniser should expect."""

    def __init__(
        self,
        profile: Profile,
        secrets: Secrets,
        clock: Clock,
        names: Sequence[str],
        on_trouble: Callable[[str], None] = lambda _: None,
        may_fall_back: bool = True,
    ) -> None:
        self.fallback = Fallback(
            lambda: (recogniser_of(profile, secrets), secrets.get("DEEPGRAM_API_KEY")),
            on_trouble,
            may_fall_back=may_fall_back,
        )
        # Told the provider, and the seconds that it transcribed.
        self.on_use: Callable[[str, float], None] = lambda *_: None
        self._secrets = secrets
        self._clock = clock
        self._names = names
        self._deepgram: type[DeepgramRecogniser] | None = None
        self._whisper: Whisper | None = None
        self._starting_whisper = asyncio.Lock()
        self._smart_turn: SmartTurn | None = None
        self.new_detector: Callable[[], VoiceActivity]

    @property
    def choice(self) -> SpeechChoice:
        return self.fallback.current[0]

    @property
    def trouble(self) -> str:
        return self.fallback.trouble

    @property
    def quiet_s(self) -> float:
        """The shortest silence after which it is worth asking for the words."""
        return _EMBEDDED_QUIET_S if self.choice.provider == EMBEDDED else _HOSTED_QUIET_S

    async def __aenter__(self) -> Self:
        if reason := self.choice.why_unavailable:
            raise SpeechError(
                f"It cannot hear: {reason}. Mend that under Speech in the panel's set-up."
            )
        self.new_detector = (await load("embedded.vad")).VoiceActivity
        await asyncio.to_thread(self.new_detector)  # The first loads the model that all share.
        if path := SMART_TURN.path:
            self._smart_turn = await (await load("embedded.smart_turn")).SmartTurn.load(path)
        await self.make_ready()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop_whisper()

    def new_recogniser(self, on_interim: Callable[[str], None]) -> "SpeakerStream":
        return SpeakerStream(self, on_interim)

    async def finished(self, audio: bytes) -> float | None:
        """How likely it sounds that the speaker has finished, if Smart Turn is there to say."""
        return await self._smart_turn.finished(audio) if self._smart_turn else None

    async def make_ready(self) -> None:
        choice = self.choice
        if choice.provider != EMBEDDED:
            if not self._deepgram:
                self._deepgram = (await load("speech.deepgram.live")).DeepgramRecogniser
            return
        async with self._starting_whisper:
            whisper = self._whisper
            if not (whisper and whisper.running and whisper.model == choice.embedded):
                await self._stop_whisper()
                self._whisper = await Whisper.start(choice.embedded)

    def open_stream(self, on_interim: Callable[[str], None]) -> "DeepgramRecogniser | None":
        """None while the embedded recogniser serves: that takes an utterance whole."""
        if self.choice.provider == EMBEDDED or not self._deepgram:
            return None
        return self._deepgram(self._secrets, self._clock, on_interim, self._names)

    async def transcribe(self, audio: bytes) -> str:
        assert self._whisper
        return await self._whisper.transcribe(audio, hint=", ".join(self._names))

    async def _stop_whisper(self) -> None:
        if self._whisper:
            await self._whisper.stop()


class SpeakerStream:
    """Transcribes one speaker. It is fed only their speech, with the silences left out.

    It keeps each utterance until it is transcribed, so that a failure loses no word.
    """

    def __init__(self, hearing: Hearing, on_interim: Callable[[str], None]) -> None:
        self._hearing = hearing
        self._on_interim = on_interim
        self._audio = bytearray()
        self._finalized = b""
        self._opened_for = hearing.fallback.current
        self._stream = hearing.open_stream(on_interim)

    def feed(self, audio: bytes) -> None:
        self._audio += audio
        if self._stream and audio:
            self._stream.feed(audio)

    async def finalize(self) -> str:
        """The words fed since the last time. A failure gives none, and is the call's trouble."""
        audio, self._audio = bytes(self._audio), bytearray()
        self._finalized = audio
        fallback = self._hearing.fallback
        for tries in count(1):
            choice = self._hearing.choice
            try:
                is_live = self._stream and self._opened_for == fallback.current
                words = await (
                    self._stream.finalize() if self._stream and is_live else self._afresh(audio)
                )
                fallback.worked()
                self._hearing.on_use(choice.provider, seconds_of(audio))
                return words
            except FamiliarError as error:
                await self.close()
                if not fallback.failed(choice, error, tries):
                    break
        return ""

    @property
    def rereads_freely(self) -> bool:
        """Whisper takes as long over a short stretch as over two, and reads them better joined."""
        return not self._stream and len(self._finalized) < _SHORT_STRETCH_BYTES

    def take_back(self) -> str:
        """The last finalize came too soon, and nothing was fed since. Returns what stands.

        The next one begins with the rest of its words, heard whole.
        """
        audio = self._finalized
        stands, again = self._stream.take_back(audio) if self._stream else ("", audio)
        self._audio += again
        return stands

    async def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            await stream.close()

    async def _afresh(self, audio: bytes) -> str:
        await self.close()
        await self._hearing.make_ready()
        self._opened_for = self._hearing.fallback.current
        if not (stream := self._hearing.open_stream(self._on_interim)):
            return await self._hearing.transcribe(audio)
        self._stream = stream
        stream.feed(audio)
        # What has been said since belongs to the next utterance, so it follows the request.
        asyncio.get_running_loop().call_soon(stream.feed, bytes(self._audio))
        return await stream.finalize()
