"""Reads settings from disk, each profile laid key by key over the one below."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from familiar_engine.config.folders import FamiliarFolder
from familiar_engine.config.schema import unknown_keys, validate
from familiar_engine.config.settings import Settings, Sidecar
from familiar_engine.config.toml.read import read_toml
from familiar_engine.domain.errors import FileError


def read_settings(folder: FamiliarFolder) -> tuple[Settings, list[FileError]]:
    return settings_with(folder, read_toml(folder.settings))


def settings_with(folder: FamiliarFolder, own: dict[str, Any]) -> tuple[Settings, list[FileError]]:
    """The settings that would hold if the familiar's character.toml said `own`."""
    merged: dict[str, Any] = {}
    problems: list[FileError] = []
    layers = [(each.settings, read_toml(each.settings)) for each in folder.defaults]
    for path, data in [*layers, (folder.settings, own)]:
        merged = _overlay(merged, data)
        # Checked at each layer, so that an error names the file that holds it.
        settings = validate(Settings, merged, path)
        for stray in unknown_keys(Settings, data, path):
            # Passing over this one would send conversations to some other model.
            if _names_a_model(stray.where.split("."), data):
                raise stray
            problems.append(stray)
    return settings, problems


def read_sidecar(path: Path) -> tuple[Sidecar, list[FileError]]:
    data = read_toml(path)
    return validate(Sidecar, data, path), unknown_keys(Sidecar, data, path)


def _names_a_model(key: list[str], data: dict[str, Any]) -> bool:
    name, *rest = key
    value = data.get(name)
    if isinstance(value, dict):
        return any(
            _names_a_model(each, value) for each in ([rest] if rest else ([k] for k in value))
        )
    return bool(get_close_matches(name, ["model"], cutoff=0.7))


def _overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        both_tables = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _overlay(below[key], value) if both_tables else value
    return merged
