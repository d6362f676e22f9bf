"""Fills a layer with what fits, and keeps account of what did not."""

import re
from collections.abc import Iterable
from dataclasses import replace

from familiar_engine.domain.calls import BYTES_PER_TOKEN, Item, Layer, estimate_tokens

_FEWEST_TOKENS = 24  # A shorter stub of a long text says nothing.
_SENTENCE_END = re.compile(r"[.!?]\S?(?=\s)|[。！？\n]")


def fill(name: str, items: Iterable[Item], budget: int, most_each: int | None = None) -> Layer:
    """`items` come best first."""
    placed, left = [], budget
    for item in items:
        room = min(left, most_each or left)
        if item.tokens > room >= _FEWEST_TOKENS:
            note = f"shortened from {item.tokens:,} tokens to fit"
            item = replace(item, text=shorten(item.text, room), note=note)
        elif item.tokens > room:
            item = item.left_out(f"over the layer's budget of {budget:,} tokens")
        left -= item.tokens if item.is_sent else 0
        placed.append(item)
    return Layer(name, tuple(placed), budget)


def shorten(text: str, tokens: int) -> str:
    """Cuts at the end of a sentence if that loses little, or else of a word."""
    if estimate_tokens(text) <= tokens:
        return text
    most_bytes = tokens * BYTES_PER_TOKEN - len("…".encode())
    start = text.encode()[:most_bytes].decode(errors="ignore")
    half = len(start) // 2
    if ends := list(_SENTENCE_END.finditer(start, half)):
        return start[: ends[-1].end()].rstrip()
    space = start.rfind(" ", half)
    return (start[:space] if space > 0 else start) + "…"
