"""The last prompt sent in a channel, message by message."""

from operator import attrgetter, itemgetter

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import TextArea

from familiar_engine.context.last_context import heading
from familiar_engine.domain.calls import PromptMessage, estimate_tokens
from familiar_engine.domain.chat import CONSOLE, Place
from familiar_engine.domain.events import Event, PlacesChanged, PromptRecorded
from familiar_engine.domain.text import printable
from familiar_engine.engine import Engine
from familiar_tui.panes.pane import Pane, places_with_conversation
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import MUTED, one_line, plain
from familiar_tui.wording import counted

_COLUMNS = (Column("Message", width=20), Column("Tokens", width=6, align="right"), Column("Begins"))
_ROLE_STYLES = {"system": "$text-primary", "user": "$text-secondary", "assistant": "$text-accent"}


class ContextPane(Pane):
    DEFAULT_CSS = """
    ContextPane {
        layout: horizontal;
        #places { width: 24%; min-width: 20; max-width: 36; height: 1fr; }
        #messages { height: 1fr; }
        TextArea { height: 1fr; padding: 0 1; }
    }
    """
    TITLE = "Context"
    PAUSE_S = 0.1

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.place = CONSOLE
        self._places: Rows[Place] = Rows(
            [Column()], _place_cells, attrgetter("id"), title="Channels", id="places"
        )
        self._messages: Rows[tuple[int, PromptMessage]] = Rows(
            _COLUMNS,
            _message_cells,
            itemgetter(0),
            empty=" No prompt has been sent here yet. Talk to it in Live (1), then look again.",
            id="messages",
        )
        self._text = TextArea(read_only=True, show_cursor=False, classes="box")

    def compose(self) -> ComposeResult:
        yield self._places
        yield Vertical(self._messages, self._text)

    def take_focus(self) -> None:
        self._messages.focus()

    def hear(self, event: Event) -> None:
        if isinstance(event, PlacesChanged) or event == PromptRecorded(self.place.id):
            self.invalidate()

    async def paint(self) -> None:
        places = {each.id: each for each in (*places_with_conversation(self.engine), self.place)}
        self._places.show(list(places.values()), at=self.place.id)
        prompt = await self.engine.last_context.prompt(self.place.id)
        self._messages.show(list(enumerate(prompt.messages)) if prompt else [])
        title = "Last prompt"
        if prompt:
            tokens = sum(estimate_tokens(message.content) for message in prompt.messages)
            sent = prompt.captured_at.astimezone(self.engine.settings.zone)
            count = counted(len(prompt.messages), "message")
            title = f"{count} · about {tokens:,} tokens · {sent:%d %b %H:%M}"
        self._messages.border_title = title
        self._show_message()

    async def on_rows_moved(self, moved: Rows.Moved) -> None:
        if moved.rows is self._messages:
            self._show_message()
        elif place := self._places.current:
            self.place = place
            await self.repaint()

    def _show_message(self) -> None:
        current = self._messages.current
        self._text.border_title = one_line(heading(*current) if current else "")
        text = printable(current[1].content) if current else ""
        if text != self._text.text:
            self._text.load_text(text)


def _place_cells(place: Place) -> list[Content]:
    return [one_line(f"› {place.name}" if place.parent_id else place.label)]


def _message_cells(row: tuple[int, PromptMessage]) -> list[Content]:
    message = row[1]
    return [
        one_line(heading(*row), _ROLE_STYLES[message.role]),
        plain(f"{estimate_tokens(message.content):,}"),
        one_line(message.content, MUTED),
    ]
