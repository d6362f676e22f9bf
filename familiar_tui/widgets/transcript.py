"""One place's turns, and the reply being written."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content

from familiar_engine.domain.chat import Turn, TurnState
from familiar_engine.domain.events import DraftChanged
from familiar_engine.engine import Engine
from familiar_tui.widgets.feed import Feed
from familiar_tui.widgets.text import BAD, GOOD, MUTED, WARY, fitted, plain

_NAME_WIDTH = 10
_VERDICTS = {
    TurnState.ARRIVED: ("arrived", MUTED),
    TurnState.HEARD: ("quiet", MUTED),
    TurnState.HELD: ("held", WARY),
    TurnState.DUE: ("answering", GOOD),
    TurnState.ANSWERED: ("answered", MUTED),
    TurnState.FAILED: ("failed", BAD),
    TurnState.CUT_OFF: ("cut off", WARY),
}


class _Shown(NamedTuple):
    turn: Turn
    asides: tuple[str, ...]


class Transcript(Feed[_Shown | DraftChanged]):
    def __init__(self, engine: Engine, classes: str = "") -> None:
        super().__init__(self._draw_entry, classes=classes)
        self.turns: Sequence[Turn] = ()
        self._engine = engine
        self._drawn_as: object = None

    def present(self, draft: DraftChanged | None, empty: str, *, to_end: bool) -> None:
        if self._drawn_as != (drawn_as := (self._engine.name, self._engine.settings.display_tz)):
            self._drawn_as = drawn_as
            self.forget_drawing()
        shown = [_Shown(turn, self._engine.asides.of(turn)) for turn in self.turns]
        self.show([*shown, *([draft] if draft else [])], empty, to_end=to_end)

    def _draw_entry(self, entry: _Shown | DraftChanged) -> tuple[Content, Content]:
        own_name = fitted(self._engine.name, _NAME_WIDTH, "b $text-accent")
        if isinstance(entry, DraftChanged):
            body = _prose(entry.text) + plain("▌", "$text-accent")
            return plain(" " * 6) + own_name, body if entry.text else plain(
                f"{entry.status}…", MUTED
            )
        turn, asides = entry
        time = plain(f"{turn.at.astimezone(self._engine.settings.zone):%H:%M} ", MUTED)
        name = own_name
        if turn.author:
            style = "b $text-secondary" if turn.author.is_person else WARY
            name = fitted(turn.author.label, _NAME_WIDTH, style)
        body = _prose(turn.text)
        if verdict := _VERDICTS.get(turn.state):
            word, style = verdict
            body += plain(f"\n· {': '.join(filter(None, (word, turn.reason)))}", style)
        for aside in asides:
            body += plain(f"\n↳ {aside}", MUTED)
        return time + name, body


def _prose(text: str) -> Content:
    return plain(text).expand_tabs(4).highlight_regex(r"\*[^*\n]+\*", style="i $text-primary")
