"""Carries over the turns, and those summaries that keep to one audience."""

from collections import deque
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from familiar_engine.config.settings import Subscription
from familiar_engine.config.times import parse_time
from familiar_engine.domain.chat import CONSOLE, SPOKEN, TYPED, Author, Mode, Place, PlaceKind, Room
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.memory import Span, Summary
from familiar_engine.domain.unplatformed import place_numbered
from familiar_engine.store.transfer_in import Entry
from familiar_engine.store.turns import position_of
from familiar_engine.transfer.arrivals import Arrivals
from familiar_engine.transfer.folder.database import OldHistory
from familiar_engine.transfer.folder.source import Source
from familiar_engine.transfer.log_format import MODES
from familiar_engine.transfer.report import OnProgress

_BY_NAME_ONLY = "legacy-discord"
_MOST_UNREAD = 500  # Reading them costs model calls that nobody has asked for.


class HistoryCarrier:
    def __init__(
        self,
        source: Source,
        old: OldHistory,
        arrivals: Arrivals,
        subscriptions: list[Subscription],
        names: dict[int, str],
    ) -> None:
        # Every room that the old familiar heard, and the latest time that it did.
        self.rooms: dict[Room, datetime] = {}
        self._redact = source.redact
        self._old = old
        self._arrivals = arrivals
        self._names = names
        self._servers = {row.channel_id: row.guild_id for row in subscriptions} | old.servers()
        self._typed = {row.channel_id for row in subscriptions if row.kind == "text"}
        self._voice = {row.channel_id for row in subscriptions if row.kind == "voice"}
        self._places: dict[int, Place] = {}
        self._summaries = {row.get("channel_id") or 0: row for row in old.rows("summaries")}
        self._summarised: dict[Room, tuple[int, datetime]] = {}

    def carry_turns(self, on_progress: OnProgress) -> None:
        marks = (row.get("last_written_id") for row in self._old.rows("memory_writer_watermark"))
        written_through = next((mark for mark in marks if isinstance(mark, int)), 0)
        unread: deque[int] = deque(maxlen=_MOST_UNREAD)
        for count, row in enumerate(self._old.rows("turns", "id"), 1):
            if count % 2000 == 0:
                on_progress("Reading", count, self._old.turn_count)
            if row["role"] not in ("user", "assistant"):
                self._arrivals.report.passed_over["said by nobody"] += 1
                continue
            try:
                entry = self._entry(row)
                room = Room(entry.place.id, entry.thread)
                # The ids give the order, even where a clock was set back.
                latest = self.rooms[room] = max(entry.at, self.rooms.get(room, entry.at))
                turn_id = self._arrivals.add(entry._replace(position=position_of(latest)))
            except ValueError as error:
                raise FileError(self._old.path, f"turn {row['id']}", str(error)) from None
            covered = self._summaries.get(room.place_id, {}).get("last_summarised_id")
            if turn_id and isinstance(covered, int) and row["id"] <= covered:
                self._summarised[room] = turn_id, entry.at
            if turn_id and row["id"] > written_through:
                unread.append(turn_id)
        report = self._arrivals.report
        if count := self._arrivals.intake.leave_unread(set(unread)):
            report.advice.append(f"Turns that the memory writer will now catch up on: {count}")
        if report.added["turn"] and any(map(self._servers.get, self._places)):
            report.changed.append(
                "Each new channel keeps to itself until Discord has said who can read it."
            )

    def carry_summaries(self) -> None:
        report = self._arrivals.report
        mixed = sum(1 for _ in self._old.rows("cross_context_summaries"))
        for channel_id, row in self._summaries.items():
            rooms = {Room(channel_id, TYPED), Room(channel_id, SPOKEN)} & self.rooms.keys()
            text = self._redact(str(row.get("summary_text") or "")).strip()
            if not channel_id or len(rooms) > 1:
                mixed += 1
            elif text and rooms and (room := rooms.pop()) in self._summarised:
                summary = Summary(room, Span.EARLIER, text, *self._summarised[room])
                report.added["summary"] += self._arrivals.intake.add_summary(summary)
            else:
                report.left_out.append(f"The summary of channel {channel_id}: its turns are gone")
        if mixed:
            report.left_out.append(f"Summaries that mix audiences: {mixed}")

    def _entry(self, row: dict[str, Any]) -> Entry:
        for column in ("id", "channel_id"):
            if not isinstance(row[column], int) or row[column] < 0:
                raise ValueError(f"{column} is not an id")
        channel_id = row["channel_id"]
        try:
            at = parse_time(str(row["timestamp"]), UTC)
        except ValueError as error:
            raise ValueError(f"timestamp {error}") from None
        mode = MODES.get(row.get("mode") or "")
        return Entry(
            f"{self._old.owner}-{row['id']}",
            self._places.get(channel_id) or self._place(channel_id),
            self._author(row) if row["role"] == "user" else None,
            self._text(row, "content"),
            at,
            SPOKEN if self._was_spoken(channel_id, mode) else TYPED,
            mode,
        )

    def _was_spoken(self, channel_id: int, mode: Mode | None) -> bool:
        """The turns do not say. In doubt it was, since a call keeps to itself."""
        if channel_id in self._voice:
            return mode is Mode.IMITATE_VOICE or channel_id not in self._typed
        # A voice subscription went when the familiar was told to leave.
        is_unlisted = channel_id not in self._typed and bool(self._servers.get(channel_id))
        return is_unlisted and mode is Mode.IMITATE_VOICE

    def _place(self, channel_id: int) -> Place:
        place = place_numbered(channel_id, self._servers.get(channel_id))
        if place is not CONSOLE:
            place = replace(
                place,
                kind=PlaceKind.VOICE if channel_id in self._voice else place.kind,
                name=self._names.get(channel_id) or place.name,
                readers=None,
            )
        self._places[channel_id] = place
        return place

    def _author(self, row: dict[str, Any]) -> Author:
        platform, user_id, username, display_name = (
            self._text(row, f"author_{part}")
            for part in ("platform", "user_id", "username", "display_name")
        )
        if platform and user_id:
            return Author(platform, user_id, username, display_name)
        name = self._text(row, "speaker") or username or display_name or "someone"
        return Author(_BY_NAME_ONLY, name, name, name)

    def _text(self, row: dict[str, Any], column: str) -> str:
        value = row.get(column)
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        return "" if value is None else self._redact(str(value))
