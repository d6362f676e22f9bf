"""What an erasure tells other stores, and what it reports."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple, dataclass

from familiar_engine.domain.text import counted

_NOUNS = (
    ("message", "messages"),
    ("reply", "replies"),
    ("memory", "memories"),
    ("summary", "summaries"),
    ("file", "files"),
)

# A text, and the latest turn that its writer could have read.
Written = tuple[str, int]


async def _none_quote(texts: Sequence[Written]) -> set[Written]:
    return set()


@dataclass(frozen=True, slots=True)
class Erasing:
    """What is being taken back. The turns are still in the history."""

    # Messages and replies that are erased, withdrawn or edited, and replies that quoted them.
    turn_ids: frozenset[int]
    # The slugs of those being forgotten.
    people: frozenset[str] = frozenset()
    # Whether a text calls one of those people by a name that is theirs alone.
    names_them: Callable[[str], bool] = lambda _: False
    # For an edit: what the message said, and what it says now.
    edit: tuple[str, str] | None = None
    # Those of some texts that repeat words which only these messages held.
    quoting: Callable[[Sequence[Written]], Awaitable[set[Written]]] = _none_quote


@dataclass(frozen=True, slots=True)
class Erased:
    """`trimmed` counts the other replies that stay, with a quotation or a name cut out."""

    messages: int = 0
    replies: int = 0
    memories: int = 0
    summaries: int = 0
    files: int = 0
    trimmed: int = 0

    def __str__(self) -> str:
        *counts, trimmed = astuple(self)
        if not any((*counts, trimmed)):
            return "There was nothing to erase."
        *most, last = (counted(count, *noun) for count, noun in zip(counts, _NOUNS, strict=True))
        report = f"Erased {', '.join(most)} and {last}."
        if trimmed:
            others = counted(trimmed, "other reply", "other replies")
            report += f" Cut a name or a quotation out of {others}."
        return report
