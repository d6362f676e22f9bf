"""A prompt as the rows of a table: by layer, or message by message."""

from collections.abc import Iterator
from dataclasses import dataclass

from textual.content import Content

from familiar_engine.context.last_context import heading
from familiar_engine.domain.calls import Item, Layer, Prompt, SidePass, estimate_tokens
from familiar_tui.widgets.meters import gauge
from familiar_tui.widgets.text import MUTED, WARY, one_line, plain

_ROLE_STYLES = {"system": "$text-primary", "user": "$text-secondary", "assistant": "$text-accent"}
_BAR_CELLS = 10


@dataclass(frozen=True, slots=True)
class Row:
    """`title` and `text` are shown in full while the cursor is on it."""

    key: str
    cells: tuple[Content, Content, Content]
    title: str
    text: str


def by_message(prompt: Prompt) -> Iterator[Row]:
    for index, message in enumerate(prompt.messages):
        title = heading(index, message)
        cells = (
            one_line(title, _ROLE_STYLES[message.role]),
            plain(f"{estimate_tokens(message.content):,}"),
            one_line(message.content, MUTED),
        )
        yield Row(f"message {index}", cells, title, message.content)


def by_layer(prompt: Prompt) -> Iterator[Row]:
    for layer in prompt.layers:
        if not layer.items:
            continue
        yield _layer_row(layer)
        for index, item in enumerate(layer.items):
            # These are long and never a surprise, so only what was cut from them is listed.
            if item.note or layer.name not in ("Persona", "History"):
                yield _item_row(f"{layer.name} {index}", item)
    yield from map(_pass_row, prompt.passes)


def _layer_row(layer: Layer) -> Row:
    if layer.budget is None:
        use = plain("never cut", MUTED)
    else:
        use = gauge(layer.tokens / max(layer.budget, 1), _BAR_CELLS)
        use += plain(f" of {layer.budget:,}", MUTED)
    cells = (plain(layer.name, "bold"), plain(f"{layer.tokens:,}", "bold"), use)
    return Row(layer.name, cells, layer.name, "\n\n".join(item.text for item in layer.sent))


def _item_row(key: str, item: Item) -> Row:
    note = item.note if item.is_sent else f"left out: {item.note}"
    cells = (
        plain("  ") + one_line(item.origin, "$text-secondary" if item.is_sent else MUTED),
        plain(f"{item.tokens:,}", MUTED if item.is_sent else f"{MUTED} strike"),
        one_line(note, WARY) if note else one_line(item.text, MUTED),
    )
    return Row(key, cells, item.origin, f"({note})\n\n{item.text}" if note else item.text)


def _pass_row(side: SidePass) -> Row:
    outcome = f"skipped: {side.skipped}" if side.skipped else f"took {side.took_ms:,.0f} ms"
    name = side.name.capitalize()
    cells = (plain(name, "italic"), plain(""), one_line(outcome, WARY if side.skipped else MUTED))
    return Row(f"pass {name}", cells, name, f"{name} {outcome}.")
