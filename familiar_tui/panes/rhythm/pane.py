"""When it acts and what that costs: the coming day, schedules, held messages, routes, spend."""

from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding

from familiar_engine.config.rhythm_settings import Row, Schedule
from familiar_engine.domain.events import (
    CallFinished,
    FilesChanged,
    LinkChanged,
    PlacesChanged,
    RhythmChanged,
    SpeechUsed,
    TurnRecorded,
    TurnsRevised,
)
from familiar_engine.engine import Engine
from familiar_tui.panes.pane import Pane
from familiar_tui.panes.rhythm import dialogs
from familiar_tui.panes.rhythm.charts import against_the_cap, ledger, sleep_in_words, timeline
from familiar_tui.panes.rhythm.lists import Lists
from familiar_tui.screens.settings_form import SettingsForm
from familiar_tui.widgets.attempts import attempt, failure_of, tell
from familiar_tui.widgets.bars import tabs
from familiar_tui.widgets.lines import Lines
from familiar_tui.widgets.rows import Rows
from familiar_tui.widgets.text import KEY, NOTHING, entitle, one_line, plain

_DAYS_SHOWN = 7
# The lists in which each action means something.
_OFFERED_IN = {
    "new": ("schedules", "routes"),
    "edit": ("schedules", "routes"),
    "delete": ("schedules", "routes"),
    "switch": ("schedules",),
    "try": ("schedules",),
    "reorder": ("routes",),
    "release": ("held",),
    "release_all": ("held",),
    "undo": ("changes",),
}


class RhythmPane(Pane):
    DEFAULT_CSS = """
    RhythmPane {
        #day { height: 5; }
        Rows { height: 1fr; }
        #spend { height: auto; overflow-y: hidden; }
    }
    """
    TITLE = "Rhythm"
    WATCHES = (
        *(CallFinished, SpeechUsed, RhythmChanged, TurnRecorded, TurnsRevised),
        *(FilesChanged, LinkChanged, PlacesChanged),
    )
    PAUSE_S = 0.25
    BINDINGS = [
        Binding("right", "turn(1)", show=False, tooltip="Go to the next list"),
        Binding("left", "turn(-1)", show=False),
        Binding("n", "new", "new", tooltip="Add a schedule or a route"),
        Binding("e", "edit", "edit", tooltip="Edit the schedule or route"),
        Binding("x", "delete", "delete", tooltip="Delete the schedule, alarm or route"),
        Binding("space", "switch", show=False, tooltip="Switch the schedule on or off"),
        Binding("t", "try", show=False, tooltip="Fire the schedule now"),
        Binding("K,shift+up", "reorder(-1)", "up", tooltip="Move the route up, to be tried sooner"),
        Binding("J,shift+down", "reorder(1)", "down", tooltip="Move the route down"),
        Binding("r", "release", "release", tooltip="Answer what is held in that channel"),
        Binding("a", "release_all", "all", tooltip="Answer all that is held"),
        Binding("u", "undo", "undo", tooltip="Undo what it changed"),
        Binding("s", "sleep", "sleep", tooltip="Put it to sleep now"),
        Binding("w", "wake", "wake", tooltip="Wake it now"),
        Binding("h", "hours", "hours", tooltip="Edit its hours of sleep, and what wakes it"),
        Binding("c", "cap", "cap", tooltip="Edit the spend cap"),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._lists = Lists(engine)
        self._shown: Rows[Any] = self._lists.timers
        self._day = Lines("Next 24 hours", id="day")
        self._day_drawn_from: object = None
        self._painted_minute = 0.0
        self._spend = Lines("Spend", id="spend")

    def compose(self) -> ComposeResult:
        yield self._day
        for rows in self._lists.all:
            rows.display = rows is self._shown
            yield rows
        yield self._spend

    def tick(self) -> None:
        if self._minute != self._painted_minute:
            self.invalidate()

    def on_resize(self) -> None:
        self.call_after_refresh(self.repaint)

    def take_focus(self) -> None:
        self._shown.focus()

    async def paint(self) -> None:
        engine, width = self.engine, self._day.room
        await self._lists.refill()
        days = await engine.rhythm.spend.by_day(_DAYS_SHOWN)
        most_lines = max(3, self.size.height // 3 - 2)
        self._spend.set_lines([against_the_cap(engine, width), *ledger(days, width, most_lines)])
        self._paint_day(width)
        self._paint_tabs()
        self.on_rows_moved()
        self.refresh_bindings()

    def ready_for(self, action: str) -> None:
        offered_in = _OFFERED_IN.get(action, ())
        if offered_in and self._shown.id not in offered_in:
            self.action_list(offered_in[0])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("sleep", "wake"):
            return self.engine.rhythm.sleep.is_asleep == (action == "wake")
        if action not in _OFFERED_IN:
            return True
        if self._shown.id not in _OFFERED_IN[action]:
            return False
        return True if action == "new" or self._shown.items else None

    def on_rows_moved(self) -> None:
        timer = self._lists.timers.current
        entitle(self._lists.timers, note=self._lists.about(timer) if timer else NOTHING)

    async def on_rows_chosen(self) -> None:
        await self.run_action("edit")

    def action_turn(self, step: int) -> None:
        lists = self._lists.all
        self._show(lists[(lists.index(self._shown) + step) % len(lists)])

    def action_list(self, name: str) -> None:
        self._show(self.get_child_by_id(name, Rows))

    async def action_reorder(self, step: int) -> None:
        """The next key waits for the file, so that pressing twice moves one route twice."""
        routes = self._lists.routes
        if not routes.current or not 1 <= (number := routes.current[0] + step) <= len(routes.items):
            return
        swap = partial(self.engine.rhythm.swap_routes, min(number, number - step) - 1)
        if failure := await failure_of(swap):
            tell(self, failure, "error")
        else:
            routes.go_to(number)
            await self.repaint()

    def action_new(self) -> None:
        rows, before = self._shown, self._shown.keys

        async def go_to_it(_: None) -> None:
            await self.repaint()
            for key in rows.keys - before:
                rows.go_to(key)

        self.app.push_screen(dialogs.editing(self.engine, str(rows.id), None), go_to_it)

    def action_edit(self) -> None:
        if row := self._editable_row():
            self.app.push_screen(dialogs.editing(self.engine, str(self._shown.id), row))

    def action_switch(self) -> None:
        if isinstance(row := self._editable_row(), Schedule):
            change = {"enabled": not row.enabled}
            attempt(self, partial(dialogs.save, self.engine, "schedules", row, change))

    def action_delete(self) -> None:
        if self._shown is self._lists.routes and (route := self._lists.routes.current):
            self.app.push_screen(dialogs.deleting_route(self.engine, *route))
        elif timer := self._lists.timers.current:
            self.app.push_screen(dialogs.deleting_timer(self.engine, timer))

    def action_try(self) -> None:
        if timer := self._lists.timers.current:
            attempt(self, partial(self.engine.rhythm.cues.fire_now, timer), "Firing")

    def action_release(self) -> None:
        if chosen := self._lists.held.current:
            turns = [turn for turn in self._lists.held.items if turn.room == chosen.room]
            attempt(self, partial(self.engine.rhythm.holds.let_through, turns))

    def action_release_all(self) -> None:
        attempt(self, partial(self.engine.rhythm.holds.let_through, self._lists.held.items))

    def action_undo(self) -> None:
        if change := self._lists.changes.current:
            self.app.push_screen(dialogs.undoing(self.engine, change))

    def action_sleep(self) -> None:
        attempt(self, partial(self.engine.rhythm.sleep.set_by_hand, True))

    def action_wake(self) -> None:
        attempt(self, partial(self.engine.rhythm.sleep.set_by_hand, False))

    def action_hours(self) -> None:
        self.app.push_screen(SettingsForm(self.engine, "Sleep", "sleep."))

    def action_cap(self) -> None:
        self.app.push_screen(SettingsForm(self.engine, "Spend", "spend."))

    @property
    def _minute(self) -> float:
        return self.engine.clock.now().timestamp() // 60

    def _paint_day(self, width: int) -> None:
        """Working out many schedules is too slow to do for every message."""
        engine, rhythm = self.engine, self.engine.rhythm
        minute = self._painted_minute = self._minute
        inputs = width, minute, engine.settings, rhythm.timetable.own, rhythm.sleep.is_asleep
        if inputs != self._day_drawn_from:
            self._day_drawn_from = inputs
            self._day.set_lines(timeline(engine, width))
            entitle(self._day, note=one_line(sleep_in_words(engine)))

    def _paint_tabs(self) -> None:
        actions = {}
        for rows in self._lists.all:
            count = f" {len(rows.items):,}" if rows.items else ""
            actions[f"{str(rows.id).title()}{count}"] = f"screen.in_pane('list', {rows.id!r})"
        line = tabs(actions, self._lists.all.index(self._shown))
        entitle(self._shown, line + plain(" ←→", KEY))

    def _show(self, shown: Rows[Any]) -> None:
        if shown is not self._shown:
            shown.display, self._shown.display = True, False
            self._shown = shown
            self._paint_tabs()
            self.take_focus()

    def _editable_row(self) -> Row | None:
        if self._shown is self._lists.routes:
            return self._lists.routes.current and self._lists.routes.current[1]
        timer = self._lists.timers.current
        if timer and timer.alarm:
            self.notify("It set this alarm itself. Ask it for a change, or press x to delete it.")
        return timer.schedule if timer and not timer.alarm else None
