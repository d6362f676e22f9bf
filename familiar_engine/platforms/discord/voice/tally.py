"""What became of the frames of a call, across its reconnections."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum


class Drop(StrEnum):
    DAMAGED = "damaged on the way"
    LATE = "late or repeated"
    LOST = "never arrived"
    OPTED_OUT = "speaker opted out"
    UNDECRYPTABLE = "could not be decrypted"
    UNKNOWN_SPEAKER = "speaker unknown"
    UNSENT = "could not be sent"


@dataclass(frozen=True, slots=True)
class Tally:
    decoded: Counter[int] = field(default_factory=Counter)
    # Every key is there from the start, so the sending thread never resizes it under a reader.
    dropped: dict[Drop, int] = field(default_factory=lambda: dict.fromkeys(Drop, 0))
