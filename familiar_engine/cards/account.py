"""What an import or an export kept, repaired and dropped."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(slots=True)
class Account:
    """Repairs and drops are counted, since a large book may need the same one for every entry."""

    kept: list[str] = field(default_factory=list)
    repaired: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        sections = {
            "Kept": self.kept,
            "Repaired": _tallied(self.repaired),
            "Dropped": _tallied(self.dropped),
            "Note": self.notes,
        }
        return "\n\n".join(
            "\n- ".join([f"{heading}:", *lines]) for heading, lines in sections.items() if lines
        )


def _tallied(counts: Counter[str], most: int = 30) -> list[str]:
    lines = [what if count == 1 else f"{what} ({count:,} times)" for what, count in counts.items()]
    return lines if len(lines) <= most else [*lines[:most], f"and {len(lines) - most:,} more"]
