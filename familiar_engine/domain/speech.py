"""Sound, and the parts that carry it. All audio is mono, signed 16-bit, little-endian."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Protocol

from familiar_engine.domain.chat import Author, Place
from familiar_engine.domain.errors import FamiliarError

HEARING_RATE = 16_000
SPEAKING_RATE = 48_000
FRAME_S = 0.02
SPOKEN_FRAME_BYTES = 2 * round(SPEAKING_RATE * FRAME_S)


class SpeechError(FamiliarError):
    """Its message holds no secret and nothing that was said. `passing`: another try may work."""

    def __init__(self, cause: str, *, passing: bool = False) -> None:
        super().__init__(cause)
        self.passing = passing


@dataclass(frozen=True, slots=True)
class WordMark:
    """The word at `offset` in the text begins `start_s` into that text's audio."""

    offset: int
    start_s: float


class Voice(Protocol):
    """Speaks one piece of text at a time."""

    async def warm_up(self) -> None:
        """Connects or loads, so that the next piece starts at once. May raise SpeechError."""

    def speak(self, text: str) -> AsyncGenerator[bytes | WordMark, None]:
        """Whole samples at SPEAKING_RATE as they are made, and marks, or SpeechError.

        Marks come in order, but may come before or after their audio. Closing or cancelling it
        stops the synthesis, and leaves the voice fit for the next piece.
        """

    async def close(self) -> None: ...


class Mouth(Protocol):
    """What a line plays."""

    @property
    def is_about_to_speak(self) -> bool:
        """Whether it is worth reading more often than every frame."""

    def read(self) -> bytes | None:
        """The next SPOKEN_FRAME_BYTES, or None if it is silent.

        Called from the line's own thread as a frame is due, and perhaps sooner after a None.
        It never blocks.
        """


class Ear(Protocol):
    """What a line tells a call."""

    def set_people(self, people: Sequence[Author]) -> None: ...

    def may_hear(self, person: Author) -> bool: ...

    def hear(self, person: Author, audio: bytes) -> None:
        """Takes audio at HEARING_RATE. A line need send none while someone is silent."""


class Line(Protocol):
    """The connection that carries a call."""

    place: Place
    started: asyncio.Event

    async def run(self, mouth: Mouth, ear: Ear) -> None:
        """Carries sound both ways until it is cancelled, ends, or raises FamiliarError."""
