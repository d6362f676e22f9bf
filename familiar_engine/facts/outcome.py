"""What a sheet comes to, for one message."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from familiar_engine.domain.text import says
from familiar_engine.facts.permissions import Permissions
from familiar_engine.facts.problems import Problem
from familiar_engine.facts.situation import Situation
from familiar_engine.facts.window import Window

ROLES = frozenset({"user", "assistant", "system"})
SAFETY_CATEGORIES = ("civic", "dangerous", "harassment", "hate", "sexual")

Thinking = Literal["minimal", "low", "medium", "high"]
MemoryScope = Literal["none", "channel", "guild", "global"]
Threshold = Literal["off", "none", "low", "medium", "high"]


@dataclass(frozen=True, slots=True)
class Stream:
    """With no delimiters, `lines` splits at each newline and `full` does not split."""

    mode: Literal["lines", "full"]
    delimiters: tuple[str, ...] = ()


class Fate(StrEnum):
    SHOWN = "shown"
    APPLIED = "applied"
    OVERRIDDEN = "overridden"
    SKIPPED = "skipped"
    COMMENT = "comment"
    MISTYPED = "mistyped"
    FAILED = "failed"
    NOT_REACHED = "not reached"


class Step(NamedTuple):
    """`detail` is the fact as the model sees it, or else the reason for the line's fate."""

    line: int
    text: str
    fate: Fate
    detail: str = ""


class Decision(NamedTuple):
    answers: bool
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """A directive's field is None, or empty, unless the directive fired."""

    facts: tuple[str, ...] = ()
    # Those of the facts that are `$locked`, as written.
    locked_facts: tuple[str, ...] = ()
    # The entities that the facts name, whose own facts belong in the prompt too.
    references: tuple[int, ...] = ()

    respond: bool | None = None
    # Send nothing yet: wait this long, and evaluate again with `Situation.retry_ms` set.
    retry_ms: int | None = None
    stream: Stream | None = None
    freeform: bool = False
    model: str | None = None
    context: Window | None = None
    strip: tuple[str, ...] | None = None
    thinking: Thinking | None = None
    collapse: frozenset[str] | None = None
    safety: Mapping[str, Threshold] = field(default_factory=dict)
    avatar: str | None = None
    memory: MemoryScope | None = None
    voice: str | None = None
    permissions: Permissions = field(default_factory=Permissions)
    # The line that each directive's value came from, by its name without the `$`.
    set_on: Mapping[str, int] = field(default_factory=dict)
    keyword_match: bool = False

    # A `$if` failed. There are then no facts and no directives, and the entity stays silent.
    failure: Problem | None = None
    # What went wrong without silencing it, such as a macro that was left as written.
    errors: tuple[Problem, ...] = ()
    trace: tuple[Step, ...] = ()

    def decide(self, situation: Situation) -> Decision:
        """Where no `$respond` fired, it answers a mention, a reply, its name or a keyword."""
        if self.failure:
            return Decision(False, f"its sheet fails at {self.failure}")
        if self.retry_ms is not None:
            return Decision(False, f"$retry on line {self.set_on['retry']}: {self.retry_ms} ms")
        if self.respond is not None:
            written = "$respond" if self.respond else "$respond false"
            return Decision(self.respond, f"{written} on line {self.set_on['respond']}")
        if situation.is_self:
            return Decision(False, "its own message")
        if situation.mentioned:
            return Decision(True, "mentioned")
        if situation.replied and situation.replied_to == situation.name:
            return Decision(True, "replied to")
        if says(situation.content.casefold(), situation.name.casefold()):
            return Decision(True, "named")
        if self.keyword_match:
            return Decision(True, "a keyword")
        return Decision(False, "not addressed")
