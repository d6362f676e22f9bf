"""The last prompt sent in a channel: what each layer held, and what was cut."""

from operator import attrgetter

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import TextArea

from familiar_engine.domain.calls import estimate_tokens
from familiar_engine.domain.chat import CONSOLE, Place
from familiar_engine.domain.events import Event, PlacesChanged, PromptRecorded, TurnsRevised
from familiar_engine.domain.text import printable
from familiar_engine.engine import Engine
from familiar_tui.panes.context.rows import Row, by_layer, by_message
from familiar_tui.panes.pane import Pane, places_with_conversation
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import one_line
from familiar_tui.wording import counted

_COLUMNS = (Column("Part", share=2), Column("Tokens", width=6, align="right"), Column(share=3))


class ContextPane(Pane):
    DEFAULT_CSS = """
    ContextPane {
        layout: horizontal;
        #places { width: 24%; min-width: 20; max-width: 36; height: 1fr; }
        #messages { height: 3fr; }
        TextArea { height: 2fr; padding: 0 1; }
    }
    """
    TITLE = "Context"
    PAUSE_S = 0.1
    BINDINGS = [
        Binding("v", "switch_view", "layers / messages", tooltip="See the prompt as it was sent")
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.place = CONSOLE
        self._by_layer = True
        self._places: Rows[Place] = Rows(
            [Column()], _place_cells, attrgetter("id"), title="Channels", id="places"
        )
        self._messages: Rows[Row] = Rows(
            _COLUMNS,
            attrgetter("cells"),
            attrgetter("key"),
            empty=" No prompt is on record here. Talk to it in Live (1).",
            id="messages",
        )
        self._text = TextArea(read_only=True, show_cursor=False, classes="box")

    def compose(self) -> ComposeResult:
        yield self._places
        yield Vertical(self._messages, self._text)

    def take_focus(self) -> None:
        self._messages.focus()

    def hear(self, event: Event) -> None:
        if isinstance(event, PlacesChanged | TurnsRevised) or event == PromptRecorded(
            self.place.id
        ):
            self.invalidate()

    async def paint(self) -> None:
        places = {each.id: each for each in (*places_with_conversation(self.engine), self.place)}
        self._places.show(list(places.values()), at=self.place.id)
        prompt = await self.engine.last_context.prompt(self.place.id)
        rows_of = by_layer if self._by_layer else by_message
        self._messages.show(list(rows_of(prompt)) if prompt else [])
        title = "Last prompt"
        if prompt:
            tokens = sum(estimate_tokens(message.content) for message in prompt.messages)
            sent = prompt.captured_at.astimezone(self.engine.settings.zone)
            count = counted(len(prompt.messages), "message")
            title = f"{count} · about {tokens:,} tokens · {sent:%d %b %H:%M}"
        self._messages.border_title = title
        self._show_message()

    async def action_switch_view(self) -> None:
        self._by_layer = not self._by_layer
        await self.repaint()

    async def on_rows_moved(self, moved: Rows.Moved) -> None:
        if moved.rows is self._messages:
            self._show_message()
        elif place := self._places.current:
            self.place = place
            await self.repaint()

    def _show_message(self) -> None:
        current = self._messages.current
        self._text.border_title = one_line(current.title if current else "")
        text = printable(current.text) if current else ""
        if text != self._text.text:
            self._text.load_text(text)


def _place_cells(place: Place) -> list[Content]:
    return [one_line(f"› {place.name}" if place.parent_id else place.label)]
