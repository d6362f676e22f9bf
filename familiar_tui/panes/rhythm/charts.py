"""The coming day as a timeline, and the past week's spending."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from itertools import takewhile

from textual.content import Content

from familiar_engine.engine import Engine
from familiar_engine.rhythm.times import DAY, when_in_words
from familiar_engine.store.calls import Cost
from familiar_engine.store.rhythm import Switch
from familiar_tui.widgets.meters import gauge
from familiar_tui.widgets.status import spend_style
from familiar_tui.widgets.text import MUTED, WARY, advice, fitted, one_line, plain
from familiar_tui.wording import dollars

SCHEDULE_MARK, ALARM_MARK = ("◆", "$text-accent"), ("●", "$text-secondary")
_AWAKE, _ASLEEP = ("━", "$text-primary"), ("·", MUTED)
_HOUR = timedelta(hours=1)
_FIGURE_WIDTH = 8


def in_words(engine: Engine, moment: datetime) -> str:
    return when_in_words(moment, engine.settings.zone, engine.clock.now())


def sleep_in_words(engine: Engine) -> str:
    sleep = engine.rhythm.sleep
    change = next((s for s in _switches(engine, 8 * DAY) if s.is_asleep != sleep.is_asleep), None)
    state = "asleep" if sleep.is_asleep else "awake"
    if change:
        return f"{state} until {in_words(engine, change.at)}"
    return "asleep until you wake it" if sleep.is_asleep else "awake: h gives it hours of sleep"


def timeline(engine: Engine, width: int) -> list[Content]:
    """Names, a line with a mark for each time that something fires, and the hours."""
    now, timetable = engine.clock.now(), engine.rhythm.timetable
    step = DAY / max(width, 1)
    line = [_ASLEEP if engine.rhythm.sleep.is_asleep else _AWAKE] * width
    for switch in _switches(engine, DAY):
        column = (switch.at - now) // step
        line[column:] = [_ASLEEP if switch.is_asleep else _AWAKE] * (width - column)
    names: list[tuple[int, str]] = []
    for timer in timetable.timers:
        # One for each column is enough, however often it fires.
        at, columns = timetable.next_time(timer, now), list[int]()
        while at and (column := (at - now) // step) < width:
            columns.append(column)
            line[column] = ALARM_MARK if timer.alarm else SCHEDULE_MARK
            at = timetable.next_time(
                timer, max(at, now + step * (column + 1) - timedelta(seconds=1))
            )
        names += [(columns[0], timer.key if timer.alarm else timer.schedule.id)] if columns else []
    first_hour = now.astimezone(engine.settings.zone).replace(minute=0, second=0, microsecond=0)
    hours = [first_hour.astimezone(now.tzinfo) + count * _HOUR for count in range(1, 25)]
    ticks = [
        ((at - now) // step, f"{local:%H:%M}")
        for at in hours
        if (local := at.astimezone(engine.settings.zone)).hour % 3 == 0
    ]
    return [
        _placed(sorted(names), width, ""),
        Content.assemble(*line),
        _placed([(0, "now"), *(tick for tick in ticks if tick[0] <= width - 5)], width, MUTED),
    ]


def against_the_cap(engine: Engine, width: int) -> Content:
    spend, cap = engine.rhythm.spend, engine.settings.spend.cap
    cost, renews = spend.cost, f"renews {in_words(engine, spend.period.end)}"
    figure = plain(dollars(cost.usd), f"b {spend_style(engine)}")
    unpriced = plain(f", {cost.unpriced:,} unpriced" if cost.unpriced else "", WARY)
    if not cap:
        return figure + unpriced + plain(f" with no cap; the count {renews}", MUTED)
    start, end = figure + plain(f" of {dollars(cap)}") + unpriced, plain(renews, MUTED)
    room = max(width - start.cell_length - end.cell_length - 4, 1)
    drawn = gauge(spend.share, room, spend_style(engine) or "$text-primary")
    return Content("  ").join([start, drawn, end])


def ledger(days: Mapping[date, Mapping[str, Cost]], width: int, height: int) -> list[Content]:
    """A row for each slot or speech service, dearest first, and a column for each day."""
    totals: Counter[str] = Counter()
    for costs in days.values():
        totals.update({name: round(cost.usd * 1e6) for name, cost in costs.items()})
    if not totals:
        return [advice("Nothing has been spent in the last week. Press c to set the cap.")]
    names = [name for name, _ in totals.most_common()]
    groups = {name: [name] for name in names}
    if len(names) >= height > 2:
        groups = {name: [name] for name in names[: height - 2]} | {"others": names[height - 2 :]}
    table = {
        label: [sum((costs.get(n, Cost()) for n in group), Cost()) for costs in days.values()]
        for label, group in groups.items()
    }
    most = max(cost.usd for row in table.values() for cost in row)
    name_width = max(8, min(max(map(len, table)) + 1, width - len(days) * _FIGURE_WIDTH - 1))
    room = max((width - name_width - 1) // len(days), _FIGURE_WIDTH)
    heads = "".join(f"{day:%a %d}".ljust(room) for day in days)
    rows = [
        fitted(label, name_width) + Content().join(_cell(cost, most, room) for cost in row)
        for label, row in table.items()
    ]
    return [plain(" " * (name_width + 1) + heads, MUTED), *rows]


def _cell(cost: Cost, most: float, room: int) -> Content:
    """The bar lies behind the figure."""
    if not cost.usd:
        return plain(
            ("unpriced" if cost.unpriced else "·").ljust(room), WARY if cost.unpriced else MUTED
        )
    figure = f"${cost.usd:.{3 if cost.usd < 0.1 else 2}f}" if cost.usd >= 0.001 else "<$.001"
    length = max(1, round((room - 1) * cost.usd / most))
    return plain(f"{figure}{'+' * bool(cost.unpriced)}".ljust(room)).stylize(
        "on $primary 40%", 0, length
    )


def _switches(engine: Engine, within: timedelta) -> list[Switch]:
    end = engine.clock.now() + within
    return list(takewhile(lambda each: each.at < end, engine.rhythm.sleep.switches_ahead()))


def _placed(labels: list[tuple[int, str]], width: int, style: str) -> Content:
    """Each at its column, unless the one before is in the way."""
    line = Content()
    for column, text in labels:
        label = one_line(text, style).truncate(16, ellipsis=True)
        gap = min(column, width - label.cell_length) - line.cell_length
        if gap > 0 or not line:
            line += label.pad_left(max(gap, 0))
    return line
