"""The last prompt sent in a channel: what each layer held, and what was cut."""

from operator import attrgetter

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from familiar_engine.domain.calls import estimate_tokens
from familiar_engine.domain.chat import CONSOLE, Place
from familiar_engine.domain.events import Event, PlacesChanged, PromptRecorded, TurnsRevised
from familiar_engine.domain.text import counted
from familiar_engine.engine import Engine
from familiar_tui.panes.context.rows import Row, by_layer, by_message
from familiar_tui.panes.pane import Pane
from familiar_tui.panes.places import find_place, places_with_conversation, short_label
from familiar_tui.widgets.attempts import copy
from familiar_tui.widgets.page import Page
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.stack import Stack
from familiar_tui.widgets.text import NOTHING, entitle, one_line, plain

_COLUMNS = (
    Column("Part", share=2, most=44),
    Column("Tokens", width=6, align="right"),
    Column(share=3),
)


class ContextPane(Pane):
    DEFAULT_CSS = """
    ContextPane {
        layout: horizontal;
        #messages { height: 3fr; }
        Page { height: 2fr; }
    }
    """
    TITLE = "Context"
    PAUSE_S = 0.1
    BINDINGS = [
        Binding("v", "switch_view", "view", tooltip="See the prompt as it was sent"),
        Binding("y", "copy", "copy", tooltip="Copy this part of the prompt"),
        Binding("slash", "find", "find", tooltip="Find a channel by name"),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.place = CONSOLE
        self._by_layer = True
        self._places: Rows[Place] = Rows(
            [Column()], self._place_cells, attrgetter("id"), title="Channels", classes="box side"
        )
        self._messages: Rows[Row] = Rows(
            _COLUMNS,
            attrgetter("cells"),
            attrgetter("key"),
            empty="No prompt is on record here. Talk to it in Live (1).",
            id="messages",
        )
        self._text = Page()

    def compose(self) -> ComposeResult:
        yield self._places
        yield Stack(self._messages, self._text, classes="pair")

    def take_focus(self) -> None:
        self._messages.focus()

    def hear(self, event: Event) -> None:
        is_new_prompt = isinstance(event, PromptRecorded) and event.place_id == self.place.id
        if is_new_prompt or isinstance(event, PlacesChanged | TurnsRevised):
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
        entitle(self._messages, plain(title))
        self._show_message()

    async def action_switch_view(self) -> None:
        self._by_layer = not self._by_layer
        await self.repaint()

    def action_copy(self) -> None:
        if row := self._messages.current:
            copy(self, row.text)

    def action_find(self) -> None:
        self.app.push_screen(find_place(self._places))

    async def on_rows_moved(self, moved: Rows.Moved) -> None:
        if moved.rows is self._messages:
            self._show_message()
        elif place := self._places.current:
            self.place = place
            await self.repaint()

    def _show_message(self) -> None:
        row = self._messages.current
        self._text.display = bool(row)
        entitle(self._text, one_line(row.title if row else ""))
        self._text.show([(NOTHING, plain(row.text))] if row else [])

    def _place_cells(self, place: Place) -> list[Content]:
        return [one_line(short_label(place, self._places))]
