"""Every conversation as it happens, with the reason for each answer and each silence."""

from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from operator import attrgetter

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input

from familiar_engine.domain.chat import CONSOLE, Place, PlaceKind, Standing, TurnState
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import (
    AsideNoted,
    CastChanged,
    DraftChanged,
    Event,
    FilesChanged,
    LinkChanged,
    PlacesChanged,
    PromptRecorded,
    TurnRecorded,
    TurnsRevised,
)
from familiar_engine.engine import Engine
from familiar_tui.panes.places import PlacePane, find_place, places_with_conversation, short_label
from familiar_tui.screens.dialog import Confirm
from familiar_tui.screens.greeting import greeting_dialog
from familiar_tui.widgets.attempts import attempt
from familiar_tui.widgets.console_input import ConsoleInput
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import MUTED, WARY, entitle, one_line, plain
from familiar_tui.widgets.transcript import Transcript

_COLUMNS = (Column(), Column(fits=True))
_TURNS_SHOWN = 100
_BADGE_PAUSE_S = 0.4
_WITHDRAWN = "The reply is deleted, and what was learned from it is withdrawn."


class LivePane(PlacePane):
    DEFAULT_CSS = """
    LivePane {
        layout: horizontal;
        #conversation { width: 1fr; }
        Transcript { height: 1fr; }
        ConsoleInput { margin: 0 1; background: $surface; }
    }
    """
    TITLE = "Live"
    BINDINGS = [
        Binding("i", "talk", "talk", tooltip="Talk to it in the console"),
        Binding("r", "retry", "retry", tooltip="Try again to answer what failed here"),
        Binding("g", "regenerate", "again", tooltip="Replace its last reply here with another"),
        Binding("u", "undo", "undo", tooltip="Take back its last reply here"),
        Binding("n", "new_scene", show=False, tooltip="Start a new scene here"),
        Binding("o", "greet", show=False, tooltip="Open the scene with one of its greetings"),
        Binding("slash", "find", show=False, tooltip="Find a channel by name"),
        Binding("escape", "leave", "back"),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._places: Rows[Place] = Rows(
            _COLUMNS, self._cells, attrgetter("id"), title="Channels", classes="box side"
        )
        self._transcript = Transcript(engine, classes="")
        self._input = ConsoleInput(compact=True, select_on_focus=False)
        self._conversation = Vertical(
            self._transcript, self._input, id="conversation", classes="box"
        )
        self._drafts: dict[int, DraftChanged] = {}
        self._awaiting_prompt: set[int] = set()
        self._unread: Counter[int] = Counter()
        self._newest_id = 0
        self._places_changed = True
        self._turns_changed = True
        self._shown_id: int | None = None
        self._was_focused = False
        self._could_retry = False
        self._has_news = False

    @property
    def place(self) -> Place:
        return self._places.current or CONSOLE

    def compose(self) -> ComposeResult:
        yield self._places
        yield self._conversation

    def take_focus(self) -> None:
        # Only at first: later, a number key that lands in the console could not leave it.
        (self._places if self._was_focused else self._input).focus()
        self._was_focused = True

    def hear(self, event: Event) -> None:
        match event:
            case TurnRecorded(turn) if turn.place_id == self.place.id:
                self._turns_changed = True
                self._newest_id = max(self._newest_id, turn.id)
            case TurnRecorded(turn):
                # A turn is recorded again at each verdict, and is news only the first time.
                self._unread[turn.place_id] += turn.id > self._newest_id
                self._newest_id = max(self._newest_id, turn.id)
                if not self._has_news:
                    self._has_news = True
                    self.call_later(self.set_timer, _BADGE_PAUSE_S, self._show_badges)
                return
            case TurnsRevised(place_ids) if self.place.id in place_ids:
                self._turns_changed = True
            case AsideNoted(place_id) if place_id == self.place.id:
                pass
            case CastChanged():
                pass
            case PromptRecorded(place_id):
                self._awaiting_prompt.discard(place_id)
                return
            case DraftChanged(place_id):
                self._note_draft(event)
                if place_id != self.place.id:
                    return
            case FilesChanged() | PlacesChanged() | LinkChanged():
                self._places_changed = self._turns_changed = True
            case _:
                return
        self.invalidate()

    def would_delay_a_reply(self) -> bool:
        return bool(self._awaiting_prompt)

    async def paint(self) -> None:
        if self._places_changed:
            self._places_changed = False
            self._places.show(places_with_conversation(self.engine))
        place = self.place
        moved = place.id != self._shown_id
        if moved or self._turns_changed:
            self._turns_changed = False
            self._transcript.turns = await self.engine.history.turns.latest(place.id, _TURNS_SHOWN)
            self._frame(place)
        self._shown_id = place.id
        if self._unread.pop(place.id, 0):
            self._places.refresh_changed()
        self._transcript.present(self._drafts.get(place.id), self._when_empty(place), to_end=moved)

    async def on_rows_moved(self) -> None:
        await self.repaint()

    def on_rows_chosen(self) -> None:
        (self._input if self.place == CONSOLE else self._transcript).focus()

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        text = submitted.value.strip()

        async def say() -> None:
            try:
                await self.engine.console.say(self.engine.settings.operator_name, text)
            except FamiliarError:
                self._input.value = self._input.value or text
                raise

        if text:
            self._input.clear()
            self._transcript.scroll_end(animate=False)
            attempt(self, say)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "retry":
            return any(turn.state is TurnState.FAILED for turn in self._transcript.turns)
        if action == "leave":
            return not self._places.has_focus
        return super().check_action(action, parameters)

    def action_talk(self) -> None:
        self._places.show(self._places.items, at=CONSOLE.id)
        self._input.display = True
        self._input.focus()
        self.invalidate()

    def action_find(self) -> None:
        self.app.push_screen(find_place(self._places))

    def action_leave(self) -> None:
        self._places.focus()

    def action_page(self, pages: int) -> None:
        self._transcript.scroll_relative(y=pages * self._transcript.size.height, animate=False)

    def action_retry(self) -> None:
        retry = self.engine.inbox.answer_now
        attempt(self, partial(retry, self.place.id, TurnState.FAILED, "retried by the operator"))

    def action_regenerate(self) -> None:
        self._confirm("Replace its last reply", _WITHDRAWN, self.engine.takes.regenerate)

    def action_undo(self) -> None:
        self._confirm("Take back its last reply", _WITHDRAWN, self.engine.takes.undo)

    def action_new_scene(self) -> None:
        outcome = "What was said leaves its window, and stays in its long-term memory."
        self._confirm("Start a new scene", outcome, self.engine.takes.new_scene)

    def action_greet(self) -> None:
        async def choose() -> None:
            self.app.push_screen(greeting_dialog(self.engine, self.place))

        attempt(self, choose)

    def _confirm(self, what: str, outcome: str, work: Callable[[Place], Awaitable[None]]) -> None:
        title = f"{what} in {self.place.label}?"
        self.app.push_screen(Confirm(title, outcome, partial(work, self.place)))

    def _note_draft(self, draft: DraftChanged) -> None:
        is_new = self._drafts.pop(draft.place_id, None) is None
        self._awaiting_prompt.discard(draft.place_id)
        if draft.status:
            self._drafts[draft.place_id] = draft
            self._awaiting_prompt |= {draft.place_id} if is_new else set()

    def _show_badges(self) -> None:
        self._has_news = False
        self._places.refresh_changed()

    def _frame(self, place: Place) -> None:
        parts = (place.label, place.server_name, self.engine.profile.mode(place.id))
        entitle(self._conversation, one_line(" · ".join(filter(None, parts))))
        self._input.display = place == CONSOLE
        self._input.placeholder = one_line(f"Say something to {self.engine.name}…").plain
        if self.check_action("retry", ()) != self._could_retry:
            self._could_retry = not self._could_retry
            self.refresh_bindings()

    def _when_empty(self, place: Place) -> str:
        if place == CONSOLE:
            return (
                f"This is your private line to {self.engine.name}. Type below and press enter.\n\n"
                "Press esc to leave the box and use the panel's keys, or i to come back."
            )
        if place.kind is PlaceKind.FORUM:
            return "Each post of this forum appears on the left once someone writes in it."
        return f"Nothing yet. Mention or name {self.engine.name} there, and it will answer."

    def _cells(self, place: Place) -> list[Content]:
        always = place.kind in (PlaceKind.CONSOLE, PlaceKind.VOICE)
        is_heard = always or self.engine.channels.listens(place)
        name = short_label(place, self._places)
        unread = self._unread[place.id]
        badge = plain(min(unread, 999), "b $text-accent") if unread else plain("")
        if self.engine.history.places.standing(place.id) is Standing.WAITING:
            return [one_line(name, WARY), plain("?", WARY)]
        return [one_line(name, "" if is_heard else MUTED), badge]
