"""Brings in a whole folder: settings, persona, history and what was learned."""

from datetime import datetime
from pathlib import Path

from familiar_engine.domain.chat import CONSOLE, Room
from familiar_engine.domain.events import MemoriesChanged
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.memory.mind import Mind
from familiar_engine.transfer.arrivals import ERASED, Arrivals
from familiar_engine.transfer.folder.database import open_old_history
from familiar_engine.transfer.folder.history import HistoryCarrier
from familiar_engine.transfer.folder.notes import carry_notes, drop_people
from familiar_engine.transfer.folder.settings import SettingsCarrier
from familiar_engine.transfer.folder.source import Source
from familiar_engine.transfer.folder.target import Target
from familiar_engine.transfer.report import OnProgress, Report

_KEPT_CLOSE = (
    "What people/, topics/ and sessions/ held may have been learned in any channel or DM, so it "
    "is used only where everyone could read them all: often nowhere."
)
_HOW_TO_WIDEN = (
    "To let a memory be used anywhere, open its file in memory/ and copy its words, without the "
    "<!-- mark -->, to just under the title.",
    "To learn it all again, each thing for its true audience: "
    "familiar memory rebuild writer --imported",
)


async def import_folder(mind: Mind, path: Path, on_progress: OnProgress) -> Report:
    """All of it or none. Settings and the persona are in force once the files are read again."""
    parts, arrivals = mind.parts, Arrivals(mind.parts, await mind.erasure.past())
    report = arrivals.report

    def carry() -> None:
        source = Source(path, parts.secrets.redact, report)
        target = Target(parts.profile.folder, report)
        settings = SettingsCarrier(source, target, report)
        settings.character()
        names, subscriptions = settings.sidecars(), settings.subscriptions()
        forgotten = drop_people(source, arrivals.is_forgotten)
        learned = carry_notes(source, target, report)
        with open_old_history(source, report) as old:
            history = HistoryCarrier(source, old, arrivals, subscriptions, names)
            history.carry_turns(on_progress)
            if forgotten or report.passed_over[ERASED]:
                learned = []
                report.left_out.append(
                    "Its summaries and what it learned: they may repeat something since erased"
                )
            else:
                history.carry_summaries()
        arrivals.finish()
        _remember(learned, history.rooms, arrivals, parts.clock.now())
        report.left_out += [f"{name}: nothing here reads it" for name in source.names()]
        arrivals.intake.check_wanted()
        target.write()

    await arrivals.intake.take(carry)
    await arrivals.announce(mind)
    await mind.library.load(read_only=False)
    await mind.library.write()
    parts.events.publish(MemoriesChanged())
    return report


def _remember(
    learned: list[tuple[str, str]], heard: dict[Room, datetime], arrivals: Arrivals, now: datetime
) -> None:
    """The files do not say where anything was learned, so it may have been in any room."""
    rooms, report = frozenset(heard or {Room(CONSOLE.id)}), arrivals.report
    for subject, text in learned:
        memory = Memory(
            subject=subject,
            text=text,
            rooms=rooms,
            written_by=Hand.IMPORT,
            valid_from=min(now, max(heard.values(), default=now)),
            recorded_at=now,
        )
        report.added["memory"] += arrivals.intake.add_memory(memory)
    if report.added["memory"]:
        report.changed.append(_KEPT_CLOSE)
        report.advice += _HOW_TO_WIDEN
