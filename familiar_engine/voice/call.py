"""One call: who has the floor, which remarks are for the familiar, and when it gives way."""

import asyncio
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from familiar_engine.conversation.inbox import Inbox
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.conversation.record import Recorder
from familiar_engine.domain.chat import SPOKEN, Address, Author, Message, Place
from familiar_engine.domain.errors import DeliveryError, FamiliarError
from familiar_engine.domain.events import Events, VoiceChanged
from familiar_engine.domain.ports import Clock, Reply
from familiar_engine.domain.tasks import Tasks
from familiar_engine.providers.speech.hearing import Hearing
from familiar_engine.providers.speech.speaking import Speaking
from familiar_engine.voice.judging import may_carry_on, words_in
from familiar_engine.voice.listener import Listener, Utterance
from familiar_engine.voice.speech import Speech, Writer
from familiar_engine.voice.timing import STAGES, Meters, Waterfall

log = logging.getLogger(__name__)

CALL_ENDED = "the call ended"


@dataclass(frozen=True, slots=True)
class CallParts:
    """What outlasts any one call."""

    files: LiveFiles
    inbox: Inbox
    recorder: Recorder
    meters: Meters
    events: Events
    clock: Clock


class VoiceCall:
    """A line's Ear and its Mouth. People are keyed by their slugs."""

    def __init__(
        self, place: Place, hearing: Hearing, speaking: Speaking, parts: CallParts
    ) -> None:
        self.place = place
        self.hearing = hearing
        self.speaking = speaking
        self.people: Sequence[Author] = ()
        self.listeners: dict[str, Listener] = {}
        self.speech: Speech | None = None
        self._parts = parts
        self._profile = parts.files.profile
        self._clock = parts.clock
        self._tasks = Tasks()
        self._following: dict[str, asyncio.Task[None]] = {}
        self._one_voice = asyncio.Lock()
        self._has_ended = False
        self._weighing = 0
        self._answering: set[str] = set()
        self._partners: set[str] = set()
        self._exchange_ends_s = -math.inf
        self._latest: dict[str, Utterance] = {}

    @property
    def is_quiet(self) -> bool:
        """Whether nobody is talking, and nothing that was said still waits for its answer."""
        talking = any(listener.is_talking for listener in self.listeners.values())
        return not (talking or self._weighing or self.speech) and self._parts.inbox.is_idle

    def read(self) -> bytes | None:
        speech = self.speech
        return speech.playback.read() if speech else None

    def set_people(self, people: Sequence[Author]) -> None:
        self.people = people
        heard = {person.slug: person for person in people if self.may_hear(person)}
        for slug in self.listeners.keys() - heard.keys():
            del self.listeners[slug]
            self._following.pop(slug).cancel()
            if self.speech:
                self.speech.release(slug)
        for slug, person in heard.items():
            if slug not in self.listeners:
                onset = partial(self._fall_silent_for, slug)
                listener = Listener(person, self.hearing, self._profile, self._clock, onset)
                self.listeners[slug] = listener
                self._following[slug] = self._tasks.start(self._follow(listener), "Listening")
            self.listeners[slug].author = person
        self._parts.events.publish(VoiceChanged())

    def may_hear(self, person: Author) -> bool:
        return person not in self._parts.recorder.history.unheard

    def hear(self, person: Author, audio: bytes) -> None:
        if listener := self.listeners.get(person.slug):
            listener.hear(audio)

    async def deliver(self, reply: Reply) -> None:
        askers = [turn.author.slug for turn in reply.answers if turn.author]
        utterance = self._latest.pop(askers[-1], None)
        speech = self._new_speech(utterance)
        try:
            await self._speak(speech, reply.write, set(askers))
            reply.shortfall = speech.dropped_because
        finally:
            reply.delivered = speech.playback.heard
        if reply.delivered:
            self._partners = set(askers)
            self._exchange_ends_s = (
                self._clock.monotonic() + self._profile.settings.voice.follow_up_s
            )
        elif speech.dropped_because in ("", CALL_ENDED):
            raise DeliveryError(speech.dropped_because or "the reply had nothing to say aloud")

    async def say(self, write: Writer) -> None:
        """Something that answers nobody, and is not stored."""
        await self._speak(self._new_speech(None), write, set())

    async def close(self) -> None:
        self._has_ended = True
        await self._tasks.cancel()
        if speech := self.speech:
            speech.drop(CALL_ENDED)
            await speech.ended.wait()

    def _new_speech(self, answering: Utterance | None) -> Speech:
        def note_timing() -> None:
            if answering:
                heard = answering.confirmed_s - answering.transcribing_s
                later = [speech.moments_s[stage] for stage in STAGES[2:]]
                moments_s = [answering.ended_s, heard, answering.confirmed_s, *later]
                self._parts.meters.turns.append(Waterfall.between(moments_s))
            self._parts.events.publish(VoiceChanged())

        speech = Speech(self._parts.files.persona.name, self.speaking, self._clock, note_timing)
        return speech

    async def _speak(self, speech: Speech, write: Writer, answering: set[str]) -> None:
        async with self._one_voice:
            if self._has_ended:
                speech.drop(CALL_ENDED)
                return
            self.speech, self._answering = speech, answering
            for slug, listener in self.listeners.items():
                if listener.is_talking:
                    speech.hold(slug)
            butting_in = self._tasks.start(self._stop_waiting_for_a_gap(speech), "Waiting")
            try:
                await speech.run(write)
            finally:
                butting_in.cancel()
                self.speech = None
                speech.ended.set()

    async def _stop_waiting_for_a_gap(self, speech: Speech) -> None:
        """In a lively call there may never be one. Those whom it answers are still heard out."""
        while not speech.playback.has_started:
            await self._clock.sleep(self._profile.settings.voice.patience_ms / 1000)
            for slug in () if speech.playback.has_started else speech.holding - self._answering:
                speech.release(slug)

    def _fall_silent_for(self, slug: str) -> None:
        if self.speech:
            self.speech.hold(slug)

    async def _follow(self, listener: Listener) -> None:
        try:
            while True:
                utterance = await listener.next_utterance()
                self._weighing += 1
                try:
                    await self._weigh(utterance)
                except FamiliarError as error:
                    log.warning("Something said in %s was not stored: %s", self.place, error)
                finally:
                    self._weighing -= 1
                    if self.speech and not listener.is_talking:
                        self.speech.release(listener.author.slug)
        finally:
            await listener.close()

    async def _weigh(self, utterance: Utterance) -> None:
        slug, speech = utterance.author.slug, self.speech
        if speech and slug in speech.holding and speech.playback.has_started:
            await self._weigh_interruption(speech, utterance)
        elif words_in(utterance.text):
            await self._pass_on(utterance, self._address_of(utterance))
            speech = self.speech
            # They went on before it began, so it answers all that they said together.
            if (
                speech
                and slug in speech.holding & self._answering
                and not speech.playback.has_started
            ):
                speech.drop("they went on")

    async def _weigh_interruption(self, speech: Speech, utterance: Utterance) -> None:
        tolerance = self._profile.settings.voice.interruption.interrupt_tolerance
        if may_carry_on(utterance.text, tolerance):
            self._parts.meters.carried_on += 1
            if words_in(utterance.text):
                await self._pass_on(utterance, None)
        else:
            self._parts.meters.gave_way += 1
            speech.drop("interrupted")
            await speech.ended.wait()  # So that what was heard of it is stored first.
            await self._pass_on(utterance, Address.INTERRUPTION)
        self._parts.events.publish(VoiceChanged())

    def _address_of(self, utterance: Utterance) -> Address | None:
        slug = utterance.author.slug
        if len(self.people) == 1:
            return Address.ALONE
        others = {
            word for each in self.people if each.slug != slug for word in words_in(each.label)[:1]
        }
        turns_away = not others.isdisjoint(words_in(utterance.text)[:2])
        if self.speech and slug in self._answering and not turns_away:
            return Address.FOLLOW_UP
        if slug in self._partners and utterance.began_s <= self._exchange_ends_s and not turns_away:
            return Address.FOLLOW_UP
        self._partners = set()  # The talk has moved on.
        return None

    async def _pass_on(self, utterance: Utterance, address: Address | None) -> None:
        self._latest[utterance.author.slug] = utterance
        await self._parts.inbox.receive(
            Message(
                self.place,
                utterance.author,
                utterance.text,
                self._clock.now(),
                address=address,
                thread=SPOKEN,
            )
        )
