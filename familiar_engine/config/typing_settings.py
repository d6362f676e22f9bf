"""Typing simulation. A channel's keys lie over the familiar's, and those over the mode's."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from familiar_engine.config.fields import Number, Table

_Seconds = Annotated[float | None, Field(ge=0, le=60), Number]


class TypingSettings(Table):
    enabled: bool | None = Field(
        default=None,
        description="Whether replies come in pieces, at a typist's pace. Unset, the mode says.",
    )
    chars_per_second: Annotated[float | None, Field(ge=1, le=10_000), Number] = Field(
        default=None, description="How fast it types. Time spent writing the reply counts."
    )
    min_delay_s: _Seconds = Field(default=None, description="The least that a piece takes.")
    max_delay_s: _Seconds = Field(default=None, description="The most that a piece takes.")
    inter_line_pause_s: _Seconds = Field(default=None, description="The pause between pieces.")
    sentence_split_threshold: Annotated[int | None, Field(ge=20, le=2000), Number] = Field(
        default=None, description="A paragraph with more characters is cut between sentences."
    )


@dataclass(frozen=True, slots=True)
class Typing:
    """What holds in one channel."""

    enabled: bool
    chars_per_second: float
    min_delay_s: float
    max_delay_s: float
    inter_line_pause_s: float
    sentence_split_threshold: int

    def seconds_for(self, piece: str) -> float:
        return min(max(len(piece) / self.chars_per_second, self.min_delay_s), self.max_delay_s)
