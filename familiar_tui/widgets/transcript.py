"""One place's turns, and the reply being written."""

from collections.abc import Sequence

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


class Transcript(Feed[Turn | DraftChanged]):
    def __init__(self, engine: Engine, classes: str = "") -> None:
        super().__init__(self._draw_entry, classes=classes)
        self.turns: Sequence[Turn] = ()
        self._engine = engine
        self._drawn_as: object = None

    def present(self, draft: DraftChanged | None, empty: str, *, to_end: bool) -> None:
        if self._drawn_as != (drawn_as := (self._engine.name, self._engine.settings.display_tz)):
            self._drawn_as = drawn_as
            self.forget_drawing()
        self.show([*self.turns, *([draft] if draft else [])], empty, to_end=to_end)

    def _draw_entry(self, entry: Turn | DraftChanged) -> tuple[Content, Content]:
        own_name = fitted(self._engine.name, _NAME_WIDTH, "b $text-accent")
        if isinstance(entry, DraftChanged):
            body = _prose(entry.text) + plain("▌", "$text-accent")
            return plain(" " * 6) + own_name, body if entry.text else plain(
                f"{entry.status}…", MUTED
            )
        time = plain(f"{entry.at.astimezone(self._engine.settings.zone):%H:%M} ", MUTED)
        name = (
            fitted(entry.author.label, _NAME_WIDTH, "b $text-secondary")
            if entry.author
            else own_name
        )
        body = _prose(entry.text)
        if verdict := _VERDICTS.get(entry.state):
            word, style = verdict
            body += plain(f"\n· {': '.join(filter(None, (word, entry.reason)))}", style)
        return time + name, body


def _prose(text: str) -> Content:
    return plain(text).expand_tabs(4).highlight_regex(r"\*[^*\n]+\*", style="i $text-primary")
