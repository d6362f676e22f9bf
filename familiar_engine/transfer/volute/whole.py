"""Writes what a mind's files say into character.toml, in one edit that replaces nothing."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from familiar_engine.config.files import new_file
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.layers import settings_with
from familiar_engine.config.rhythm_settings import Route, Schedule
from familiar_engine.config.toml.edit import AddRow, Edit, Set, edit_toml
from familiar_engine.domain.errors import FileError
from familiar_engine.memory.mind import Mind
from familiar_engine.transfer.report import OnProgress, Report
from familiar_engine.transfer.volute.settings import MODEL, Carried
from familiar_engine.transfer.volute.source import MindFolder

_AVATAR = "avatar.png"
_ADVICE = {
    "schedule": "A schedule with no channel speaks in the console. Times are read in display_tz.",
    "route": "Routes make it listen in accepted servers, and those for DMs accept them. Each "
    "channel has a history of its own, whatever its thread.",
}


async def import_mind(mind: Mind, path: Path, _: OnProgress) -> Report:
    return await asyncio.to_thread(_carry, mind, path)


def _carry(mind: Mind, path: Path) -> Report:
    folder, read = mind.parts.profile.folder, Report()
    if not (source := MindFolder.within(path)):
        raise FileError(path, "", "has no volute.json, config.json or routes.json")
    carried = Carried(source, mind.parts.secrets.redact, read)
    # Many programs keep a config.json.
    if source.files == ["config.json"] and not (carried.values or carried.subagents):
        raise FileError(source.config / "config.json", "", "holds no setting of a Volute mind")
    avatar = folder.path / _AVATAR
    if carried.picture and avatar.exists() and avatar.read_bytes() != carried.picture:
        read.left_out.append(f"profile.avatar: this familiar has another {_AVATAR}")
    elif carried.picture:
        carried.values["profile.avatar"] = _AVATAR
    report = Report()

    def plan(own: dict[str, Any]) -> list[Edit]:
        nonlocal report  # It runs again if the file is saved meanwhile.
        report = Report(changed=[*read.changed], left_out=[*read.left_out])
        return [*_values(carried, own, report), *_rows(carried, folder, own, report)]

    edit_toml(folder.settings, plan, lambda own: settings_with(folder, own))
    if carried.picture and not avatar.exists():
        with new_file(avatar, overwrite=False) as file:
            file.write(carried.picture)
    report.advice += [advice for kind, advice in _ADVICE.items() if report.added[kind]]
    if pages := sorted(each.name for each in source.home.glob("*.md")):
        report.left_out.append(f"{', '.join(pages)}: copy what you want into character.md")
    return report


def _values(carried: Carried, own: dict[str, Any], report: Report) -> Iterator[Edit]:
    for key, value in carried.values.items():
        path = tuple(key.split("."))
        held: Any = own
        for name in path:
            held = held.get(name) if isinstance(held, dict) else None
        if held is None:
            report.added["setting"] += 1
            report.changed += [f"Its replies now come from {value}."] * (key == MODEL)
            yield Set(path, value)
        elif held != value:
            report.left_out.append(f"{key}: this familiar sets it already")


def _rows(
    carried: Carried, folder: FamiliarFolder, own: dict[str, Any], report: Report
) -> Iterator[Edit]:
    settings, _ = settings_with(folder, own)
    schedules = {each.id.casefold(): each for each in settings.schedules}
    for row in carried.rows["schedules"]:
        schedule = Schedule(**row)
        if (first := schedules.setdefault(schedule.id.casefold(), schedule)) is schedule:
            report.added["schedule"] += 1
            yield AddRow("schedules", row)
        elif first != schedule:
            report.left_out.append(f"The schedule {schedule.id}: another has that id")
    for row in carried.rows["routes"]:
        if Route(**row) not in settings.routes:
            report.added["route"] += 1
            yield AddRow("routes", row)
    for name, table in carried.subagents.items():
        if name not in settings.subagents:
            report.added["subagent"] += 1
            yield from (Set(("subagents", name, key), value) for key, value in table.items())
        elif settings.subagents[name].model_dump(include=set(table)) != table:
            report.left_out.append(f"The subagent {name}: another has that name")
