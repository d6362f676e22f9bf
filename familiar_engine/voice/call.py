"""One call: who has the floor, when a turn is over, and when the familiar gives way."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from familiar_engine.domain.chat import SPOKEN, Address, Author, Message, Place
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import VoiceChanged
from familiar_engine.domain.interpreter import no_full_collection
from familiar_engine.domain.tasks import Tasks
from familiar_engine.providers.speech.choice import EMBEDDED
from familiar_engine.providers.speech.hearing import Hearing
from familiar_engine.providers.speech.speaking import Speaking
from familiar_engine.voice.exchange import Exchange
from familiar_engine.voice.judging import doubt_of_end, may_carry_on, words_in
from familiar_engine.voice.listener import Listener, Utterance
from familiar_engine.voice.parts import CallParts
from familiar_engine.voice.speaker import Speaker
from familiar_engine.voice.speech import Speech

log = logging.getLogger(__name__)

_BRIEFEST_PAUSE_S = 0.2


class VoiceCall:
    """A line's Ear. People are keyed by their slugs."""

    def __init__(
        self, place: Place, hearing: Hearing, speaking: Speaking, parts: CallParts
    ) -> None:
        self.place = place
        self.hearing = hearing
        self.speaking = speaking
        self.people: Sequence[Author] = ()
        self.listeners: dict[str, Listener] = {}
        self._exchange = Exchange()
        self.speaker = Speaker(speaking, self._exchange, self._talking, parts)
        self._parts = parts
        self._tasks = Tasks()
        self._following: dict[str, asyncio.Task[None]] = {}
        self._weighing = 0
        self._interrupters: set[str] = set()

    @property
    def speech(self) -> Speech | None:
        return self.speaker.speech

    @property
    def is_quiet(self) -> bool:
        """Whether nobody is talking, and nothing that was said still waits for its answer."""
        is_busy = self._talking() or self._weighing or self.speech
        return not is_busy and self._parts.inbox.is_idle

    @property
    def is_about_to_speak(self) -> bool:
        """Whether any other work on the event loop could delay an answer."""
        if self.speech and not self.speech.playback.has_started and not self.speech.holding:
            return True
        return bool(self._weighing) or any(e.has_fallen_silent for e in self.listeners.values())

    @property
    def is_deaf(self) -> bool:
        """At the spend cap it pays for no more transcription."""
        return self._parts.is_capped() and self.hearing.choice.provider != EMBEDDED

    def set_people(self, people: Sequence[Author]) -> None:
        self.people = people
        heard = {person.slug: person for person in people if self.may_hear(person)}
        for slug in self.listeners.keys() - heard.keys():
            del self.listeners[slug]
            self._interrupters.discard(slug)
            self._following.pop(slug).cancel()
            if self.speech:
                self.speech.release(slug)
        for slug, person in heard.items():
            if slug not in self.listeners:
                onset = partial(self._note_onset, slug)
                words = partial(self._give_way_to, slug)
                listener = Listener(person, self.hearing, self._parts.clock, onset, words)
                self.listeners[slug] = listener
                self._following[slug] = self._tasks.start(self._follow(listener), "Listening")
            self.listeners[slug].author = person
        self._parts.events.publish(VoiceChanged())

    def may_hear(self, person: Author) -> bool:
        return person not in self._parts.recorder.history.unheard

    def hear(self, person: Author, audio: bytes) -> None:
        listener = self.listeners.get(person.slug)
        if listener and (listener.is_talking or not self.is_deaf):
            was_hushed = self._is_hushed_by(listener)
            listener.hear(audio)
            if (is_hushed := self._is_hushed_by(listener)) or was_hushed:
                self.speaker.hush(is_hushed)

    async def close(self) -> None:
        await self._tasks.cancel()
        await self.speaker.close()

    def _talking(self) -> list[str]:
        return [slug for slug, listener in self.listeners.items() if listener.is_talking]

    def _is_hushed_by(self, listener: Listener) -> bool:
        """A mere sound may put off a reply's first word, but must not make it stutter."""
        has_begun = self.speech and self.speech.playback.has_started
        return listener.is_stirring or (listener.may_be_going_on and not has_begun)

    def _note_onset(self, slug: str) -> None:
        if self.speech:
            self.speech.hold(slug)
        self._parts.models.keep_warm()

    async def _follow(self, listener: Listener) -> None:
        try:
            while True:
                await listener.speaks()
                try:
                    with no_full_collection():
                        await self._take_turn(listener)
                except FamiliarError as error:
                    log.warning("Something said in %s was not stored: %s", self.place, error)
                if self.speech and not listener.is_talking:
                    self.speech.release(listener.author.slug)
        finally:
            await self.speaker.discard_early(listener.author)
            await listener.close()

    async def _take_turn(self, listener: Listener) -> None:
        slug = listener.author.slug
        while True:
            utterance = await listener.next_pause()
            self._give_way_to(slug, utterance.text)
            if self.speech and self.speech.dropped_because:
                await self.speech.ended.wait()
            message = self._message(utterance)
            pause_s = await self._pause_that_ends(utterance, message)
            if utterance.ran_on or not await listener.goes_on_before(utterance.ended_s + pause_s):
                break
            await self.speaker.discard_early(utterance.author)
        listener.end_turn()
        self._interrupters.discard(slug)
        self._weighing += 1
        try:
            await self._pass_on(utterance, message)
        finally:
            self._weighing -= 1

    def _is_talking_over(self, slug: str) -> bool:
        speech = self.speech
        return bool(speech and slug in speech.holding and speech.playback.has_started)

    def _give_way_to(self, slug: str, text: str) -> None:
        speech = self.speech
        tolerance = self._parts.files.profile.settings.voice.interruption.interrupt_tolerance
        if not speech or not self._is_talking_over(slug) or may_carry_on(text, tolerance):
            return
        self._interrupters.add(slug)
        self._parts.meters.gave_way += not speech.dropped_because
        speech.drop("interrupted")
        self._parts.events.publish(VoiceChanged())

    def _message(self, utterance: Utterance) -> Message:
        if utterance.author.slug in self._interrupters:
            address: Address | None = Address.INTERRUPTION
        elif self._is_talking_over(utterance.author.slug):
            address = None
        else:
            address = self._exchange.address_of(utterance, self.people)
        author, now = utterance.author, self._parts.clock.now()
        return Message(self.place, author, utterance.text, now, address=address, thread=SPOKEN)

    async def _pause_that_ends(self, utterance: Utterance, message: Message) -> float:
        """How long their silence must last. Meanwhile the reply is begun, if one is likely."""
        settings = self._parts.files.profile.settings.voice
        doubt = doubt_of_end(utterance.text, utterance.by_ear)
        extra_s = doubt * (settings.patience_ms - settings.pause_ms) / 1000
        if self.speech or not words_in(utterance.text):
            return _BRIEFEST_PAUSE_S + extra_s  # The familiar waits to go on, or to start again.
        if doubt < 1:
            await self.speaker.begin_early(message)
        return settings.pause_ms / 1000 + extra_s

    async def _pass_on(self, utterance: Utterance, message: Message) -> None:
        slug = utterance.author.slug
        if self._is_talking_over(slug):
            self._parts.meters.carried_on += 1
            self._parts.events.publish(VoiceChanged())
        elif words_in(message.text) and not message.address:
            self._exchange.move_on()
        if not words_in(message.text):
            return
        self.speaker.note_confirmed(utterance)
        await self._parts.inbox.receive(message)
        speech = self.speech
        # They went on before it began, so it answers all that they said together.
        is_overtaken = speech and slug in speech.holding & self._exchange.answering
        if speech and is_overtaken and not speech.playback.has_started:
            speech.drop("they went on")
