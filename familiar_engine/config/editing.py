"""Writes a change back to a familiar's files. Each function blocks, and returns the file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from familiar_engine.config.files import normalise, read_exact, write_atomically
from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.layers import settings_with
from familiar_engine.config.rhythm_settings import Route, Row
from familiar_engine.config.schema import find_setting, row_model, validate
from familiar_engine.config.settings import Settings, Sidecar
from familiar_engine.config.shaping_settings import Subagent
from familiar_engine.config.toml.edit import (
    AddRow,
    Edit,
    RemoveRows,
    Set,
    SetInRow,
    SwapRows,
    edit_toml,
)
from familiar_engine.domain.errors import ChangedMeanwhileError, FamiliarError
from familiar_engine.domain.text import well_formed


def change_settings(folder: FamiliarFolder, changes: Mapping[str, object]) -> Path:
    """Sets dotted keys in character.toml, all or none. None restores a key's default."""
    edits = [_edit(Settings, key, value) for key, value in changes.items()]
    edit_toml(folder.settings, lambda _: edits, lambda own: settings_with(folder, own))
    return folder.settings


def change_row(
    folder: FamiliarFolder, table: str, before: Row | None, changes: Mapping[str, object] | None
) -> Path:
    """Changes the row of [[table]] that still says `before`. A blank removes its key.

    With no `before` a row is added, and with no `changes` it is removed.
    """
    model, path = row_model(Settings, table), folder.settings
    assert model
    values = {
        each.key[0]: each.value for each in (_edit(model, *c) for c in (changes or {}).items())
    }

    def plan(own: dict[str, Any]) -> list[Edit]:
        rows = _own_rows(folder, own, table)
        if not before:
            return [AddRow(table, {k: value for k, value in values.items() if value is not None})]
        if before not in rows:
            raise ChangedMeanwhileError
        index = rows.index(before)
        if changes is None:
            return [RemoveRows(table, lambda row: validate(model, row, path) == before)]
        return [SetInRow(table, index, key, value) for key, value in values.items()]

    edit_toml(path, plan, lambda own: settings_with(folder, own))
    return path


def swap_routes(folder: FamiliarFolder, index: int, pair: Sequence[Route]) -> Path:
    """The route at `index` and the next change places, if they still say `pair`."""

    def plan(own: dict[str, Any]) -> list[Edit]:
        if _own_rows(folder, own, "routes")[index : index + 2] != list(pair):
            raise ChangedMeanwhileError
        return [SwapRows("routes", index)]

    edit_toml(folder.settings, plan, lambda own: settings_with(folder, own))
    return folder.settings


def change_subagent(
    folder: FamiliarFolder, name: str, changes: Mapping[str, object] | None
) -> Path:
    """Changes [subagents.NAME], adding it if need be. With no `changes` it is removed."""
    table = ("subagents", name)
    edits = [_edit(Subagent, *each) for each in (changes or {}).items()]

    def plan(own: dict[str, Any]) -> list[Set]:
        if changes is not None:
            return [Set((*table, *each.key), each.value) for each in edits]
        if name not in own.get("subagents", {}):
            raise FamiliarError(f"{name} comes from _default/character.toml. Delete it there.")
        return [Set(table, None)]

    edit_toml(folder.settings, plan, lambda own: settings_with(folder, own))
    return folder.settings


def change_sidecar(
    folder: FamiliarFolder,
    place_id: int,
    changes: Mapping[str, object],
    expected: Mapping[str, str] | None = None,
) -> Path:
    """Sets keys of one channel, if those in `expected` still say that. A blank removes its key."""
    path = folder.sidecar(place_id)
    edits = [_edit(Sidecar, key, value) for key, value in changes.items()]

    def plan(data: dict[str, Any]) -> list[Set]:
        if any(str(data.get(key, "")).strip() != value for key, value in (expected or {}).items()):
            raise ChangedMeanwhileError
        return edits

    edit_toml(path, plan, lambda data: validate(Sidecar, data, path))
    return path


def change_text(path: Path, before: str, after: str) -> Path:
    """Replaces a text file that still says `before`, keeping its line endings."""
    current = read_exact(path)
    if normalise(current) != before:
        raise ChangedMeanwhileError
    write_atomically(path, normalise(after).replace("\n", "\r\n" if "\r\n" in current else "\n"))
    return path


def _own_rows(folder: FamiliarFolder, own: dict[str, Any], table: str) -> list[Row]:
    rows: list[Row] = getattr(settings_with(folder, own)[0], table)
    if rows and table not in own:
        raise FamiliarError(f"Its {table} come from _default/character.toml. Edit them there.")
    return rows


def _edit(model: type[BaseModel], key: str, value: object) -> Set:
    setting = find_setting(model, key)
    if isinstance(value, str):
        is_blank = setting.may_be_unset and not value.strip()
        value = None if is_blank else well_formed(normalise(value))
    return Set(setting.path, None if value is None else setting.parse(value))
