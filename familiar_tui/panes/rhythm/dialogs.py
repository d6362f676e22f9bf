"""The Rhythm pane's forms and questions."""

from functools import partial
from typing import Any

from familiar_engine.config.rhythm_settings import Route, Row, Schedule
from familiar_engine.config.schema import settings_of
from familiar_engine.domain.errors import FamiliarError, FileError
from familiar_engine.engine import Engine
from familiar_engine.rhythm.timetable import Timer
from familiar_engine.store.rhythm import Change
from familiar_tui.screens.dialog import Confirm, Dialog
from familiar_tui.screens.form import Form

_BLANK_ROWS: dict[str, Row] = {
    "schedules": Schedule.model_construct(id=""),
    "routes": Route.model_construct(),
}
_TAKEN_OUT = "It is taken out of character.toml."


def editing(engine: Engine, table: str, row: Row | None) -> Dialog:
    """With no `row`, one is added."""
    values, title = row or _BLANK_ROWS[table], f"{'Edit the' if row else 'New'} {table[:-1]}"
    settings = settings_of(type(values)).values()
    return Form(title, settings, values, partial(save, engine, table, row), unset="")


def deleting_timer(engine: Engine, timer: Timer) -> Dialog:
    title = f"Delete the {timer.key}?"
    if timer.alarm:
        return Confirm(title, timer.alarm.text, partial(engine.rhythm.timetable.erase, timer.alarm))
    return Confirm(title, _TAKEN_OUT, partial(save, engine, "schedules", timer.schedule, None))


def deleting_route(engine: Engine, number: int, route: Route) -> Dialog:
    delete = partial(save, engine, "routes", route, None)
    return Confirm(f"Delete route {number}?", _TAKEN_OUT, delete)


def undoing(engine: Engine, change: Change) -> Dialog:
    undo = partial(engine.rhythm.changes.undo, change)
    return Confirm("Undo this change?", f"It {change.summary}. An undoing is final.", undo)


async def save(engine: Engine, table: str, row: Row | None, changes: dict[str, Any] | None) -> None:
    try:
        await engine.rhythm.change_row(table, row, changes)
    except FileError as error:
        if not error.where.startswith(table):
            raise
        # The form's own fault needs no path or row number.
        key = error.where.partition(", ")[2]
        raise FamiliarError(f"Not saved: {key} {error.fix}".replace("  ", " ")) from None
