"""Carries over character.toml, the channels' files and the subscriptions."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from familiar_engine.config.layers import settings_with
from familiar_engine.config.schema import SettingError, settings_of, validate
from familiar_engine.config.settings import Settings, Sidecar, Subscription
from familiar_engine.config.subscriptions import read_subscriptions
from familiar_engine.config.toml.read import parse_toml
from familiar_engine.config.toml.text import Key, TomlText, Value
from familiar_engine.domain.errors import FileError
from familiar_engine.transfer.folder.source import Source
from familiar_engine.transfer.folder.target import Target
from familiar_engine.transfer.report import Report

_SIDECAR = re.compile(r"channels/(\d{1,19})\.toml", re.ASCII | re.IGNORECASE)


class SettingsCarrier:
    def __init__(self, source: Source, target: Target, report: Report) -> None:
        self._source = source
        self._target = target
        self._report = report

    def character(self) -> None:
        name = "character.toml"
        if original := self._source.take_text(name):
            merged = self._merge(name, original, Settings)
            settings_with(self._target.folder, parse_toml(merged, self._source.path / name))
            where = self._target.set_aside(name, original)
            self._report.advice.append(f"The original {name} is kept as {where}.")
        if (self._source.path.parent / "_default").is_dir():
            self._report.advice.append(
                "The _default folder beside it was not read. Repeat any changes you made there."
            )

    def sidecars(self) -> dict[int, str]:
        """Returns the channels' names."""
        names = {}
        for match in filter(None, map(_SIDECAR.fullmatch, self._source.names("channels/"))):
            original, name = self._source.take_text(match[0]), f"channels/{int(match[1])}.toml"
            omissions = len(self._report.left_out)
            data = parse_toml(self._merge(name, original, Sidecar), self._source.path / name)
            if len(self._report.left_out) > omissions:
                self._target.set_aside(name, original)
            names[int(match[1])] = str(data.get("channel_name", "")).strip().lstrip("#@")
        return names

    def subscriptions(self) -> list[Subscription]:
        """Returns the source's sound rows."""
        name = "subscriptions.toml"
        original, path = self._source.take_text(name), self._source.path / name
        rows = parse_toml(original, path).get("subscription", [])
        if not isinstance(rows, list):
            raise FileError(path, "subscription", "head each one with [[subscription]]")
        sound = self._sound_rows(rows, path)
        new = self._new_rows(sound)
        if str(text := TomlText(self._target.own_text(name))):
            for row in new.values():
                text.add_row("subscription", row.model_dump(exclude_none=True))
        else:
            text = TomlText(original)
            text.remove_items(("subscription",), [n for n in range(len(rows)) if n not in new])
        self._target.put(name, str(text))
        self._report.added["subscription"] += len(new)
        return list(sound.values())

    def _sound_rows(self, rows: list[Any], path: Path) -> dict[int, Subscription]:
        """By their places in the file."""
        sound = {}
        for index, data in enumerate(rows):
            try:
                sound[index] = validate(Subscription, data, path)
            except FileError as error:
                why = f"{error.where}: {error.fix}"
                self._leave_out(path.name, f"subscription {index + 1}", why)
        return sound

    def _new_rows(self, rows: dict[int, Subscription]) -> dict[int, Subscription]:
        path, new = self._target.folder.subscriptions, {}
        own, _ = read_subscriptions(path)
        text_channels, voice_channel = set(own.text_channels), own.voice_channel
        for index, row in rows.items():
            if row.kind == "text" and row.channel_id not in text_channels:
                text_channels.add(row.channel_id)
                new[index] = row
            elif row.kind == "voice" and voice_channel is None:
                voice_channel, new[index] = row.channel_id, row
                self._report.changed.append(
                    f"It now joins voice channel {voice_channel} whenever people are there."
                )
            elif row.kind == "voice" and row.channel_id != voice_channel:
                what = f"voice channel {row.channel_id}"
                self._leave_out(path.name, what, "there can be only one")
        return new

    def _merge(self, name: str, original: str, model: type[BaseModel]) -> str:
        """The original less what cannot be used or, where there is one, the operator's plus it."""
        own_text = self._target.own_text(name)
        own = dict(_keys(parse_toml(own_text, self._target.folder.path / name), model))
        text = TomlText(own_text or original)
        for key, value in _keys(parse_toml(original, self._source.path / name), model):
            dotted = ".".join(key)
            try:
                value = _accepted(model, dotted, value)
            except SettingError as error:
                self._leave_out(name, _spelt_out(dotted, value), error.fix)
                if not own_text:
                    text.remove(key)
                continue
            if key not in own:
                self._report.added["setting"] += 1
                if own_text:
                    text.set(key, value)
            elif value != _accepted(model, dotted, own[key]):
                self._leave_out(name, dotted, "yours differs, and stays")
        self._target.put(name, str(text))
        return str(text)

    def _leave_out(self, name: str, what: str, why: str) -> None:
        self._report.left_out.append(f"{name}: {what}: {why}")


def _keys(
    data: Mapping[str, Any], model: type[BaseModel], prefix: Key = ()
) -> Iterator[tuple[Key, Any]]:
    """Each key with its value. A table that holds none of our settings counts as one key."""
    for name, value in data.items():
        key = (*prefix, name)
        is_ours = any(each.path[: len(key)] == key for each in settings_of(model).values())
        if isinstance(value, dict) and is_ours and ".".join(key) not in settings_of(model):
            yield from _keys(value, model, key)
        else:
            yield key, value


def _accepted(model: type[BaseModel], key: str, value: object) -> Value:
    if not (setting := settings_of(model).get(key)):
        raise SettingError(key, "there is no such setting here")
    parsed: Value = setting.parse(value)
    return parsed


def _spelt_out(key: str, value: object) -> str:
    return f"{key} ({', '.join(value)})" if isinstance(value, dict) and value else key
