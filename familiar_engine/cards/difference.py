"""What an import would change, as lines that begin with a heading, a - or a +."""

import re
from collections.abc import Iterable
from difflib import unified_diff

from familiar_engine.memory.lore.books import Book, Entry

_MOST_LINES = 40
_LONGEST_LINE = 1000
_MOST_COMPARED = 2000
# A card's paragraph is often one long line, of which one sentence has changed.
_SENTENCE_BREAK = re.compile(r"\n+|(?<=[.!?]) +|(?<=[。！？])")


def between_texts(title: str, old: str, new: str) -> list[str]:
    before, after = (_SENTENCE_BREAK.split(text.strip())[:_MOST_COMPARED] for text in (old, new))
    changes = list(unified_diff(before, after, n=0))[2:]
    lines = [f"{line[0]} {line[1:]}" for line in changes if line[0] in "+-" and line[1:].strip()]
    return _headed(title, lines) if old.strip() != new.strip() else []


def between_books(old: Book | None, new: Book | None) -> list[str]:
    before, after = (set(map(_summary, each.entries if each else ())) for each in (old, new))
    gone, come = ({label for label, *_ in each} for each in (before - after, after - before))
    lines = [
        *(f"- {label}" for label in sorted(gone - come)),
        *(f"~ {label}" for label in sorted(gone & come)),
        *(f"+ {label}" for label in sorted(come - gone)),
    ]
    if old and new and old.settings.model_dump() != new.settings.model_dump():
        lines.insert(0, "~ its settings")
    name = next(each.settings.name or each.folder for each in (new, old) if each)
    return _headed(f"The lorebook {name}", lines) if lines else []


def _summary(entry: Entry) -> tuple[str, str, str]:
    return entry.label, entry.text, entry.rules.model_dump_json(exclude={"number"})


def _headed(title: str, changes: Iterable[str]) -> list[str]:
    lines = [each[:_LONGEST_LINE] + "…" * (len(each) > _LONGEST_LINE) for each in changes]
    more = [f"  and {len(lines) - _MOST_LINES:,} more"] if lines[_MOST_LINES:] else []
    return [f"{title}:", *lines[:_MOST_LINES], *more, ""]
