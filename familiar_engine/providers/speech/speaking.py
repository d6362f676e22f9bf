"""The familiar's voice for the length of a call, whoever has to provide it."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Self, cast

from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import SPEAKING_RATE, SpeechError, Voice, WordMark
from familiar_engine.providers.embedded.speech_catalog import SpeechModel
from familiar_engine.providers.speech.choice import EMBEDDED, KEY_NAMES, SpeechChoice, voice_of
from familiar_engine.providers.speech.fallback import Fallback, load

if TYPE_CHECKING:
    from familiar_engine.providers.speech.hosted_voice import HostedVoice

log = logging.getLogger(__name__)

_VOICE_SETTINGS = {
    "azure": "azure_voice",
    "cartesia": "cartesia_voice_id",
    "gemini": "gemini_voice",
}
_CONTINUES = "cartesia"
_MOST_OTHER_VOICES = 3  # Each holds a socket or a process.


class Speaking:
    def __init__(
        self,
        profile: Profile,
        secrets: Secrets,
        clock: Clock,
        on_trouble: Callable[[str], None] = lambda _: None,
        may_fall_back: bool = True,
    ) -> None:
        # Told the provider, and the characters that it was given.
        self.on_use: Callable[[str, float], None] = lambda *_: None
        self._profile = profile
        self._secrets = secrets
        self._clock = clock
        self._fallback = Fallback(self._wanted, on_trouble, may_fall_back=may_fall_back)
        self._voice: Voice | None = None
        self._made_for: object = None
        self._others: dict[str, Voice] = {}
        self._refused: set[str] = set()

    @property
    def choice(self) -> SpeechChoice:
        return self._fallback.current[0]

    @property
    def trouble(self) -> str:
        return self._fallback.trouble

    @property
    def takes_audio_tags(self) -> bool:
        return self.choice.provider == "gemini"

    @property
    def can_continue(self) -> bool:
        """Whether it can begin a sentence that is not all written, and keep its melody."""
        return self.choice.provider == _CONTINUES

    async def __aenter__(self) -> Self:
        try:
            for tries in count(1):
                choice = self.choice
                try:
                    await (await self._current()).warm_up()
                    break
                except FamiliarError as error:
                    if not self._fallback.failed(choice, error, tries):
                        raise
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        voices = [*filter(None, [self._voice]), *self._others.values()]
        self._voice, self._others, self._refused = None, {}, set()
        for voice in voices:
            await voice.close()

    async def speak_as(self, name: str, text: str) -> AsyncGenerator[bytes | WordMark, None]:
        """In another of this provider's voices, or in its own if that one cannot be had."""
        has_begun = False
        try:
            if name not in self._refused:
                async with aclosing((await self._other(name)).speak(text)) as sounds:
                    async for sound in sounds:
                        has_begun = True
                        yield sound
                return
        except FamiliarError as error:
            if has_begun:
                raise
            log.warning("A sheet's voice could not speak, so its own stands in: %s", error)
            if not (isinstance(error, SpeechError) and error.passing):
                self._refused.add(name)
        finally:
            if has_begun:
                self.on_use(self.choice.provider, len(text))
        async with aclosing(self.speak(text)) as sounds:
            async for sound in sounds:
                yield sound

    async def speak(
        self, text: str, rest: asyncio.Future[str] | None = None
    ) -> AsyncGenerator[bytes | WordMark, None]:
        """Says `text` and its `rest` as one. After a failure it goes on from the word reached."""
        offset, made_s = 0, 0.0
        for tries in count(1):
            choice, start_s = self.choice, made_s
            unreached: list[WordMark] = []
            start = offset
            try:
                voice = await self._current()
                if rest and tries == 1 and choice.provider == _CONTINUES:
                    sounds = cast("HostedVoice", voice).speak(text, rest)
                else:
                    text, rest = text + (await rest if rest else ""), None
                    sounds = voice.speak(text[start:])
                async with aclosing(sounds):
                    async for sound in sounds:
                        if isinstance(sound, WordMark):
                            unreached.append(
                                WordMark(start + sound.offset, start_s + sound.start_s)
                            )
                        else:
                            made_s += len(sound) / 2 / SPEAKING_RATE
                            yield sound
                        # Held back until its audio is there, since a failure would make it wrong.
                        while unreached and unreached[0].start_s < made_s:
                            offset = unreached[0].offset
                            yield unreached.pop(0)
                self._fallback.worked()
                return
            except FamiliarError as error:
                if not self._fallback.failed(choice, error, tries):
                    raise
            finally:
                if made_s > start_s:
                    more = rest.result() if rest and rest.done() and not rest.cancelled() else ""
                    self.on_use(choice.provider, len(text) + len(more) - start)

    def _wanted(self) -> tuple[SpeechChoice, object]:
        choice = voice_of(self._profile, self._secrets)
        return choice, (
            self._profile.settings.tts,
            self._secrets.get(*KEY_NAMES.get(choice.provider, ())),
        )

    async def _current(self) -> Voice:
        current = self._fallback.current
        if not self._voice or current != self._made_for:
            await self.__aexit__()
            self._voice, self._made_for = await self._make(current[0]), current
        return self._voice

    async def _other(self, name: str) -> Voice:
        await self._current()
        if name not in self._others:
            model = SpeechModel("voice", name)
            if self.choice.provider == EMBEDDED and model.own_path:
                raise SpeechError("a sheet may name a Piper voice, but not a file")
            if len(self._others) >= _MOST_OTHER_VOICES:
                await self._others.pop(next(iter(self._others))).close()
            self._others[name] = await self._make(replace(self.choice, embedded=model), name)
        return self._others[name]

    async def _make(self, choice: SpeechChoice, name: str = "") -> Voice:
        if reason := choice.why_unavailable:
            raise SpeechError(
                f"It has no voice: {reason}. Mend that under Speech in the panel's set-up."
            )
        if choice.provider == EMBEDDED:
            voice: Voice = (await load("embedded.piper")).PiperVoice(choice.embedded)
        else:
            kind = getattr(await load(f"speech.{choice.provider}"), f"{choice.title}Voice")
            named = {_VOICE_SETTINGS[choice.provider]: name} if name else {}
            voice = kind(
                self._profile.settings.tts.model_copy(update=named), self._secrets, self._clock
            )
        return voice
