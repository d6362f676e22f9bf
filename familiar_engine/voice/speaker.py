"""The familiar's side of a call. It says one thing at a time, and times each answer."""

import asyncio
from collections.abc import Callable

from familiar_engine.domain.chat import Author, Message
from familiar_engine.domain.errors import DeliveryError
from familiar_engine.domain.events import VoiceChanged
from familiar_engine.domain.ports import Reply
from familiar_engine.domain.staging import Player
from familiar_engine.domain.tasks import Tasks
from familiar_engine.providers.speech.speaking import Speaking
from familiar_engine.voice.early import EarlyReply
from familiar_engine.voice.exchange import Exchange
from familiar_engine.voice.listener import Utterance
from familiar_engine.voice.parts import CallParts
from familiar_engine.voice.speech import Speech, Writer
from familiar_engine.voice.timing import Waterfall

CALL_ENDED = "the call ended"
_ITSELF = Player("", is_familiar=True)
_HUSH_S = 0.06  # In case no more of their audio comes.


class Speaker:
    """A line's Mouth. `talking` gives the slugs of those who are talking now."""

    def __init__(
        self,
        speaking: Speaking,
        exchange: Exchange,
        talking: Callable[[], list[str]],
        parts: CallParts,
    ) -> None:
        self.speech: Speech | None = None
        self._speaking = speaking
        self._exchange = exchange
        self._talking = talking
        self._parts = parts
        self._clock = parts.clock
        self._tasks = Tasks()
        self._one_voice = asyncio.Lock()
        self._has_ended = False
        self._hushed_until_s = 0.0
        self._early: tuple[Author, EarlyReply] | None = None
        self._confirmed: dict[str, tuple[Utterance, float]] = {}

    @property
    def is_about_to_speak(self) -> bool:
        return self.speech is not None

    def read(self) -> bytes | None:
        speech = self.speech
        is_hushed = self._clock.monotonic() < self._hushed_until_s
        return speech.playback.read() if speech and not is_hushed else None

    def hush(self, is_wanted: bool) -> None:
        """Falls silent for as long as it takes to tell whether someone has begun to speak."""
        self._hushed_until_s = self._clock.monotonic() + _HUSH_S if is_wanted else 0

    async def begin_early(self, message: Message) -> None:
        """Starts on the reply that the message will get, if its speaker has finished."""
        await self.discard_early()
        draft = await self._parts.inbox.foresee(message)
        if draft and (self._early or self.speech):
            await draft.close()  # Someone else's turn came first.
        elif draft:
            speech = self._new_speech(draft.scene.direction.staging.players[0])
            self._early = message.author, EarlyReply(draft, speech)
            self._parts.meters.begun_early += 1

    async def discard_early(self, begun_for: Author | None = None) -> None:
        if self._early and (not begun_for or begun_for.slug == self._early[0].slug):
            (_, early), self._early = self._early, None
            self._parts.meters.thrown_away += 1
            self._parts.events.publish(VoiceChanged())
            await asyncio.shield(self._tasks.start(early.discard(), "Discarding a reply"))

    def note_confirmed(self, utterance: Utterance) -> None:
        self._confirmed[utterance.author.slug] = utterance, self._clock.monotonic()

    async def deliver(self, reply: Reply) -> None:
        askers = [turn.author.slug for turn in reply.answers if turn.author]
        if self._early and self._early[1].become(reply):
            speech, self._early = self._early[1].speech, None
        else:
            await self.discard_early()
            speech = self._new_speech(reply.staging.players[0])
        if askers and (confirmed := self._confirmed.pop(askers[-1], None)):
            speech.on_audible = lambda: self._note_timing(speech, *confirmed)
        try:
            await self._speak(speech, reply.write, set(askers))
            reply.shortfall = speech.dropped_because
        finally:
            reply.delivered = speech.playback.heard
        if reply.delivered:
            follow_up_s = self._parts.files.profile.settings.voice.follow_up_s
            self._exchange.answered(set(askers), self._clock.monotonic() + follow_up_s)
        elif speech.dropped_because in ("", CALL_ENDED):
            raise DeliveryError(speech.dropped_because or "the reply had nothing to say aloud")

    async def say(self, write: Writer) -> None:
        """Something that answers nobody, and is not stored."""
        await self.discard_early()
        await self._speak(self._new_speech(), write, set())

    async def close(self) -> None:
        self._has_ended = True
        await self.discard_early()
        if speech := self.speech:
            speech.drop(CALL_ENDED)
            await speech.ended.wait()
        await self._tasks.wait()

    def _new_speech(self, player: Player = _ITSELF) -> Speech:
        name = player.name or self._parts.files.persona.name
        return Speech(name, self._speaking, self._clock, player.voice)

    def _note_timing(self, speech: Speech, utterance: Utterance, confirmed_s: float) -> None:
        heard_s = utterance.ended_s, utterance.asked_s, utterance.transcribed_s
        self._parts.meters.turns.append(Waterfall.of(heard_s, confirmed_s, speech.moments_s))
        self._parts.events.publish(VoiceChanged())

    async def _speak(self, speech: Speech, write: Writer, answering: set[str]) -> None:
        try:
            async with self._one_voice:
                if self._has_ended:
                    speech.drop(CALL_ENDED)
                    return
                for slug in self._talking():
                    speech.hold(slug)
                self.speech, self._exchange.answering = speech, answering
                butting_in = self._tasks.start(self._stop_waiting_for_a_gap(speech), "Waiting")
                try:
                    await speech.run(write)
                finally:
                    butting_in.cancel()
                    self.speech, self._exchange.answering = None, set()
        finally:
            await speech.stop()
            speech.ended.set()

    async def _stop_waiting_for_a_gap(self, speech: Speech) -> None:
        """In a lively call there may never be one. Those whom it answers are still heard out."""
        while not speech.playback.has_started:
            await self._clock.sleep(self._parts.files.profile.settings.voice.patience_ms / 1000)
            if not speech.playback.has_started:
                for slug in speech.holding - self._exchange.answering:
                    speech.release(slug)
