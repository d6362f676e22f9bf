"""subscriptions.toml: where the familiar listens, and the servers it has been brought into."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeGuard

from familiar_engine.config.schema import unknown_keys, validate
from familiar_engine.config.settings import AcceptedServer, Subscription
from familiar_engine.config.toml.edit import AddRow, Edit, RemoveRows, edit_toml
from familiar_engine.config.toml.read import read_toml
from familiar_engine.domain.chat import Place, PlaceKind
from familiar_engine.domain.errors import FileError

Row = Subscription | AcceptedServer
_TABLES: dict[str, type[Row]] = {"subscription": Subscription, "server": AcceptedServer}


@dataclass(frozen=True, slots=True)
class Subscriptions:
    text_channels: frozenset[int]
    servers: frozenset[int]
    voice_channel: int | None

    @classmethod
    def of(cls, rows: Collection[Row]) -> "Subscriptions":
        return cls(
            frozenset(filter(None, map(_text_channel, rows))),
            frozenset(row.guild_id for row in rows if row.guild_id is not None),
            next((row.channel_id for row in rows if _is_voice(row)), None),
        )

    def covers(self, place: Place) -> bool:
        """A subscription takes in its public threads and posts, but not its private threads."""
        inherits = place.kind in (PlaceKind.THREAD, PlaceKind.FORUM_POST)
        return place.id in self.text_channels or (
            inherits and place.parent_id in self.text_channels
        )


NONE = Subscriptions(frozenset(), frozenset(), None)


def read_subscriptions(path: Path) -> tuple[Subscriptions, list[FileError]]:
    data = read_toml(path)
    problems = [
        FileError(path, table, "is not known here; head each channel with [[subscription]]")
        for table in data.keys() - _TABLES.keys()
    ]
    for model, row, label in _raw_rows(data, path):
        problems += unknown_keys(model, row, path, label)
    return Subscriptions.of(_rows(data, path)), problems


def salvage(path: Path) -> Subscriptions:
    """The sound rows of a broken file, for a start with no last good reading."""
    rows = []
    with suppress(FileError):
        for model, row, label in _raw_rows(read_toml(path), path):
            with suppress(FileError):
                rows.append(validate(model, row, path, label))
    return Subscriptions.of(rows)


def subscribe(path: Path, place: Place) -> Path:
    server = {} if place.server_id is None else {"guild_id": place.server_id}
    row = AddRow("subscription", {"channel_id": place.id, "kind": "text", **server})
    return _edit(path, lambda rows: [] if place.id in map(_text_channel, rows) else [row])


def unsubscribe(path: Path, place: Place) -> Path:
    def plan(rows: list[Row]) -> list[Edit]:
        edits = [_remove(path, "subscription", lambda row: _text_channel(row) == place.id)]
        others = Subscriptions.of([row for row in rows if _text_channel(row) != place.id])
        # The server stays accepted, so that its moderators can subscribe again.
        if place.server_id is not None and place.server_id not in others.servers:
            edits.append(AddRow("server", {"guild_id": place.server_id}))
        return edits

    return _edit(path, plan)


def set_voice_channel(path: Path, place: Place | None) -> Path:
    """There is one at most, since a bot holds one call."""

    def plan(rows: list[Row]) -> list[Edit]:
        edits = [_remove(path, "subscription", _is_voice)]
        servers = Subscriptions.of(rows).servers
        kept = Subscriptions.of([row for row in rows if not _is_voice(row)]).servers
        edits += [AddRow("server", {"guild_id": server_id}) for server_id in servers - kept]
        if place and place.server_id is not None:
            row: dict[str, int | str] = {
                "channel_id": place.id,
                "kind": "voice",
                "guild_id": place.server_id,
            }
            edits.append(AddRow("subscription", row))
        return edits

    return _edit(path, plan)


def leave_server(path: Path, server_id: int, channel_ids: Collection[int]) -> Path:
    """`channel_ids` catches the rows, written by hand, that name no server."""

    def is_there(row: Row) -> bool:
        return row.guild_id == server_id or _text_channel(row) in channel_ids

    return _edit(path, lambda _: [_remove(path, table, is_there) for table in _TABLES])


def _text_channel(row: Row) -> int | None:
    return row.channel_id if isinstance(row, Subscription) and row.kind == "text" else None


def _is_voice(row: Row) -> TypeGuard[Subscription]:
    return isinstance(row, Subscription) and row.kind == "voice"


def _remove(path: Path, table: str, matches: Callable[[Row], bool]) -> Edit:
    return RemoveRows(table, lambda row: matches(validate(_TABLES[table], row, path)))


def _edit(path: Path, plan: Callable[[list[Row]], list[Edit]]) -> Path:
    edit_toml(path, lambda data: plan(_rows(data, path)), lambda data: _rows(data, path))
    return path


def _rows(data: dict[str, Any], path: Path) -> list[Row]:
    return [validate(model, row, path, label) for model, row, label in _raw_rows(data, path)]


def _raw_rows(data: dict[str, Any], path: Path) -> list[tuple[type[Row], dict[str, Any], str]]:
    found = []
    for table, model in _TABLES.items():
        rows = data.get(table, [])
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise FileError(path, table, f"head each one with [[{table}]], in double brackets")
        found += [(model, row, f"{table} {number}, ") for number, row in enumerate(rows, 1)]
    return found
