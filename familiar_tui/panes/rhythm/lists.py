"""The Rhythm pane's four lists."""

from textual.content import Content

from familiar_engine.config.rhythm_settings import Route
from familiar_engine.domain.chat import Room, Turn
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.engine import Engine
from familiar_engine.rhythm.timetable import Timer
from familiar_engine.store.rhythm import Change
from familiar_tui.panes.rhythm.charts import ALARM_MARK, SCHEDULE_MARK, in_words
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import BAD, MUTED, WARY, one_line, plain

_TIMERS = (
    Column(width=1),
    Column("Name", share=3, most=24),
    Column("Next", width=16),
    Column("Repeats", share=6, most=40, needs=100),
    Column("Where", share=3, most=28),
    Column("Says", share=6),
)
_HELD = (
    Column("Since", width=16),
    Column("Where", share=2, most=28),
    Column("Message", share=5),
    Column("Waits", share=4),
)
_ROUTES = (Column(width=2, align="right"), Column("For", share=2, most=48), Column("Does", share=3))
_CHANGES = (Column("When", width=16), Column("Asked in", most=28), Column("It", share=4))


class Lists:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.timers: Rows[Timer] = Rows(
            _TIMERS,
            self._timer_cells,
            lambda timer: timer.key,
            empty="No schedules yet. Press n to add one. Its own alarms are listed here too.",
            id="schedules",
        )
        self.held: Rows[Turn] = Rows(
            _HELD,
            self._held_cells,
            lambda turn: turn.id,
            empty="Nothing waits. Messages are held here while it sleeps, or at the cap.",
            id="held",
        )
        self.routes: Rows[tuple[int, Route]] = Rows(
            _ROUTES,
            lambda row: [plain(row[0], MUTED), *map(one_line, _route_in_words(row[1]))],
            lambda row: row[0],
            empty="No routes: it treats all subscribed channels alike. Press n to add one.",
            id="routes",
        )
        self.changes: Rows[Change] = Rows(
            _CHANGES,
            self._change_cells,
            lambda change: change.id,
            empty="It has changed nothing. Alarms and new hours of sleep can be undone here.",
            id="changes",
        )
        self.all = (self.timers, self.held, self.routes, self.changes)

    async def refill(self) -> None:
        rhythm = self._engine.rhythm
        self.timers.show(rhythm.timetable.timers)
        self.routes.show(list(enumerate(self._engine.settings.routes, 1)))
        self.held.show(await rhythm.holds.held())
        self.changes.show(await rhythm.changes.latest())

    def about(self, timer: Timer) -> Content:
        """What its row has no room for."""
        outcome = self._engine.rhythm.timetable.outcome(timer)
        if outcome.startswith("failed"):
            return one_line(outcome, BAD)
        return one_line(f"{timer.repeats}; last time {outcome}" if outcome else timer.repeats)

    def _timer_cells(self, timer: Timer) -> list[Content]:
        engine, schedule = self._engine, timer.schedule
        at = engine.rhythm.timetable.next_time(timer)
        style = "" if at else MUTED
        says = f"$ {schedule.script}" if schedule.script else schedule.message
        if at and at <= engine.clock.now() and engine.rhythm.cues.waits_for_discord(timer):
            next_time = plain("needs Discord", WARY)
        else:
            next_time = plain(
                in_words(engine, at) if at else "done" if schedule.enabled else "off", style
            )
        has_failed = engine.rhythm.timetable.outcome(timer).startswith("failed")
        mark, mark_style = ALARM_MARK if timer.alarm else SCHEDULE_MARK
        return [
            plain(mark, style or mark_style),
            one_line(timer.key if timer.alarm else schedule.id, BAD if has_failed else style),
            next_time,
            one_line(timer.repeats, MUTED),
            self._destination(timer),
            one_line(says or " | ".join(schedule.messages), style),
        ]

    def _destination(self, timer: Timer) -> Content:
        cues = self._engine.rhythm.cues
        if timer.alarm:
            return self._where(timer.alarm.room)
        try:
            return one_line(cues.place_of(timer).label)
        except FamiliarError:
            return one_line(
                f"{timer.schedule.channel}?", MUTED if cues.waits_for_discord(timer) else BAD
            )

    def _held_cells(self, turn: Turn) -> list[Content]:
        return [
            plain(in_words(self._engine, turn.at), MUTED),
            self._where(turn.room),
            one_line(f"{turn.author.label if turn.author else ''}: {turn.text}"),
            one_line(turn.reason, WARY),
        ]

    def _change_cells(self, change: Change) -> list[Content]:
        summary = change.summary
        for timer in self._engine.rhythm.timetable.own:
            if timer.alarm and timer.alarm.id == change.details.get("alarm"):
                summary += f": {timer.alarm.text}"
        return [
            plain(in_words(self._engine, change.at), MUTED),
            self._where(Room(change.place_id)),
            one_line(f"(undone) {summary}", MUTED) if change.is_undone else one_line(summary),
        ]

    def _where(self, room: Room) -> Content:
        return one_line(self._engine.audiences.label(room))


def _route_in_words(route: Route) -> tuple[str, str]:
    conditions = [
        route.channel,
        {True: "DMs", False: "no DMs", None: ""}[route.is_dm],
        route.sender and f"from {route.sender}",
        {"any": "", "human": "people", "bot": "bots"}[route.sender_kind],
    ]
    limit = f"{route.rate_limit_max} in {route.rate_limit_window_minutes:g} min"
    effects = [
        {"auto": "", "mention": "answers when addressed", "all": "answers all"}[route.mode],
        route.thread and f"thread {route.thread}",
        f"batches for {route.batch_debounce_s:g} s" if route.batch_debounce_s else "",
        limit if route.rate_limit_max else "",
        route.instructions and f"“{route.instructions}”",
    ]
    return (
        ", ".join(filter(None, conditions)) or "everything that it hears",
        ", ".join(filter(None, effects)) or "listens",
    )
