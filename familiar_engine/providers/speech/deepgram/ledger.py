"""Which of a speaker's audio has been sent and transcribed, and whose words are whose.

A position is a count of bytes since the speaker's first audio, so it outlasts any one socket.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from familiar_engine.domain.speech import HEARING_RATE


def span(seconds: float) -> int:
    return 2 * round(seconds * HEARING_RATE)


_ROUNDING = span(0.02)
_LARGEST_MESSAGE = span(0.5)


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    start: int
    end: int


@dataclass(eq=False, slots=True)
class Utterance:
    """`end` is set by a finalize. `flushed` holds while this socket has had its Finalize.

    Any of its audio that lies before `start` is only a run-up, whose words are already known.
    """

    start: int = 0
    end: int = 0
    words: list[Word] = field(default_factory=list)
    guesses: list[Word] = field(default_factory=list)
    flushed: asyncio.Event = field(default_factory=asyncio.Event)
    finished: asyncio.Event = field(default_factory=asyncio.Event)
    abandoned: bool = False

    @property
    def text(self) -> str:
        return " ".join(word.text for word in (*self.words, *self.guesses))


class Ledger:
    def __init__(self) -> None:
        self.current = Utterance()
        self.ended: deque[Utterance] = deque()
        self.replay_bytes = 0
        self._audio = bytearray()
        self._fed = 0
        self._sent = 0
        self._settled = 0

    def add(self, audio: bytes) -> None:
        self._audio += audio
        self._fed += len(audio)

    def add_run_up(self, audio: bytes) -> None:
        self.add(audio)
        self.current.start = self._fed

    def end_utterance(self) -> Utterance:
        utterance, self.current = self.current, Utterance()
        utterance.end = self._fed
        self.ended.append(utterance)
        self._finish_settled()
        return utterance

    def take_unsent(self) -> bytes | Utterance | None:
        """The next thing to send: audio, or the Finalize of an utterance."""
        due = next((each for each in self.ended if not each.flushed.is_set()), None)
        end = min(due.end if due else self._fed, self._sent + _LARGEST_MESSAGE)
        if end <= self._sent:
            return due
        audio = bytes(self._audio[self._sent - self._kept_from : end - self._kept_from])
        self._sent = end
        self._forget_before(end - self.replay_bytes)
        return audio

    def record(self, words: Sequence[Word], end: int, *, final: bool, flushed: bool) -> None:
        """Takes a result that covers the audio up to `end`."""
        ends = [each.end for each in self.ended if each.flushed.is_set()]
        if flushed and ends:
            # Not every Finalize is answered, so replies cannot be matched by counting.
            end = min(ends, key=lambda candidate: abs(candidate - end))
        end = min(end, self._sent)
        for utterance in (*self.ended, self.current):
            utterance.guesses = []
        for word in words:
            middle = min((word.start + word.end) // 2, end)
            owner = next((each for each in self.ended if middle <= each.end), self.current)
            if middle >= owner.start:
                (owner.words if final else owner.guesses).append(word)
        if final:
            self._settle(end)

    def rewind(self) -> int:
        """Prepares for a new socket, and returns the position at which its audio will begin."""
        given_up = (each.end for each in self.ended if each.abandoned)
        start = max(self._settled, self._kept_from, *given_up)
        for utterance in (*self.ended, self.current):
            utterance.flushed.clear()
            # Guesses are all that is left of audio too old to send again.
            while utterance.guesses and utterance.guesses[0].start < start:
                utterance.words.append(utterance.guesses.pop(0))
                start = max(start, min(utterance.words[-1].end, self._sent))
        self._sent = start
        self._settle(start)
        return start

    @property
    def _kept_from(self) -> int:
        return self._fed - len(self._audio)

    def _settle(self, position: int) -> None:
        self._settled = max(self._settled, position)
        self._forget_before(self._settled)
        self._finish_settled()

    def _finish_settled(self) -> None:
        while self.ended and self.ended[0].end <= self._settled + _ROUNDING:
            utterance = self.ended.popleft()
            utterance.flushed.set()
            utterance.finished.set()

    def _forget_before(self, position: int) -> None:
        del self._audio[: max(0, position - self._kept_from)]
