"""A card at a glance."""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from familiar_engine.cards.parcel import Parcel, open_parcel
from familiar_engine.cards.picture import PictureError, plain_png
from familiar_engine.domain.calls import estimate_tokens
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.text import counted
from familiar_tui.widgets.text import BAD, MUTED, one_line, plain

# A cell is twice as tall as it is wide, and shows two pixels.
_PORTRAIT_PIXELS = (12, 14)
_EXCERPT_CHARACTERS = 1500
_IN_EVERY_PROMPT = ("description", "personality", "scenario", "system_prompt")
_NOTHING = Content()


@dataclass(frozen=True, slots=True)
class Glance:
    facts: Content
    excerpt: Content = _NOTHING
    portrait: Content = _NOTHING


class Preview(VerticalScroll):
    DEFAULT_CSS = """
    Preview {
        padding: 0 1;
        Horizontal { height: auto; }
        #portrait { width: auto; margin-right: 2; }
        #facts { width: 1fr; }
        #excerpt { margin-top: 1; }
    }
    """

    def __init__(self) -> None:
        super().__init__(classes="box")
        self.border_title = "Preview"
        self._parts = {name: Static(id=name) for name in ("portrait", "facts", "excerpt")}

    def compose(self) -> ComposeResult:
        yield Horizontal(self._parts["portrait"], self._parts["facts"])
        yield self._parts["excerpt"]

    def show(self, glance: Glance) -> None:
        for name, part in self._parts.items():
            part.update(content := getattr(glance, name))
            part.display = bool(content)
        self.scroll_home(animate=False)


def glance_at(path: Path) -> Glance:
    """Blocks."""
    try:
        parcel = open_parcel(path)
    except FileError as error:
        return Glance(plain(f"This {error.fix}.", BAD))
    facts = Content("\n").join(
        [one_line(parcel.name, "b $text-accent"), *map(one_line, _facts(parcel))]
    )
    return Glance(facts, _excerpt(parcel), _portrait(parcel))


def _facts(parcel: Parcel) -> list[str]:
    entries = len(parcel.book["entries"]) if parcel.book else 0
    lore = counted(entries, "lore entry", "lore entries")
    if not (card := parcel.card):
        return ["A lorebook", lore]
    greetings = bool(card["first_mes"]) + len(card["alternate_greetings"])
    tokens = sum(estimate_tokens(card[name]) for name in _IN_EVERY_PROMPT)
    facts = [
        card["creator"] and f"by {card['creator']}",
        f"{parcel.version} card, {parcel.format.upper()}",
        f"{counted(tokens, 'token')} of persona",
        counted(greetings, "greeting"),
        lore,
    ]
    return list(filter(None, facts))


def _excerpt(parcel: Parcel) -> Content:
    if card := parcel.card:
        notes, text = card["creator_notes"], card["description"] or card["personality"]
    else:
        entries = (parcel.book or {})["entries"][:50]
        notes, text = "", "\n".join(", ".join(each["keys"]) or "(no keys)" for each in entries)
    parts = ((notes, f"italic {MUTED}"), (text, ""))
    return Content("\n\n").join(
        plain(each.strip()[:_EXCERPT_CHARACTERS], style) for each, style in parts if each.strip()
    )


def _portrait(parcel: Parcel) -> Content:
    with suppress(PictureError):
        if parcel.picture:
            image = Image.open(io.BytesIO(plain_png(parcel.picture, longest_side=128)))
            return _in_half_blocks(ImageOps.fit(image, _PORTRAIT_PIXELS, centering=(0.5, 0.2)))
    return _NOTHING


def _in_half_blocks(image: Image.Image) -> Content:
    pixels = image.convert("RGB").tobytes().hex(" ", 3).split()
    rows = [pixels[start : start + image.width] for start in range(0, len(pixels), image.width)]
    return Content("\n").join(
        Content.assemble(*(("▀", f"#{a} on #{b}") for a, b in zip(upper, lower, strict=True)))
        for upper, lower in zip(rows[::2], rows[1::2], strict=True)
    )
