"""A sheet's lines, as written."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    BLANK = "blank"
    COMMENT = "comment"
    FACT = "fact"
    DIRECTIVE = "directive"
    MISTYPED = "mistyped"


@dataclass(frozen=True, slots=True)
class Line:
    """`text` is the whole line. `body` is its fact, or its directive's argument, as written."""

    number: int
    text: str
    kind: Kind
    body: str = ""
    # Without its `$`, in lower case.
    directive: str = ""
    is_conditional: bool = False
    is_locked: bool = False
    # Where `body` starts, counted from 1.
    column: int = 1

    @property
    def is_plain(self) -> bool:
        """Whether it is a fact with no script or lock in it: all that a model may change."""
        is_scripted = self.is_conditional or "{{" in self.body or self.body.startswith("$#")
        return self.kind is Kind.FACT and not self.is_locked and not is_scripted
