"""The log of what was said."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlite_utils import Database

from familiar_engine.domain.chat import Author, Message, Mode, Room, Turn, TurnState
from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import AMONG, Repository, listed, transaction

TURNS = """
    SELECT *, (SELECT min(platform_id) FROM platform_messages WHERE turn_id = id) AS platform_id
    FROM turns
"""
_FIRST_THREAD = "SELECT min(thread) FROM turns WHERE familiar_id = :owner AND place_id ="
# Hops along the index, where DISTINCT would read every turn. Each place ends with a null name.
_ROOMS = (
    f"WITH RECURSIVE rooms (place, name) AS (SELECT id, ({_FIRST_THREAD} places.id) FROM places"
    f" WHERE familiar_id = :owner {{}} UNION ALL"
    f" SELECT place, ({_FIRST_THREAD} place AND thread > name) FROM rooms WHERE name IS NOT NULL)"
)
ROOMS = _ROOMS.format("")
# Spelt as in the partial index, which SQLite would not use otherwise.
OPEN_TURNS = (
    f"{TURNS} INDEXED BY turns_open"
    " WHERE state IN ('arrived', 'held', 'due', 'failed') AND familiar_id = ?"
)


class Turns(Repository):
    @transaction
    def add_message(self, message: Message, mode: Mode) -> Turn | None:
        """None if its platform has already delivered this message."""
        known = self._db.execute(
            "SELECT 1 FROM platform_messages CROSS JOIN turns ON id = turn_id"
            " WHERE platform_id = ? AND familiar_id = ? AND place_id = ?",
            [message.platform_id, self._familiar_id, message.place.id],
        )
        if known.fetchone():
            return None
        turn = Turn(
            id=0,
            place_id=message.place.id,
            author=message.author,
            text=message.text,
            at=message.sent_at,
            state=TurnState.ARRIVED,
            platform_id=message.platform_id,
            thread=message.thread,
        )
        return self._add(turn, mode, [message.platform_id])

    @transaction
    def add_reply(
        self, reply: Turn, mode: Mode, platform_ids: Sequence[str | None], answers: Sequence[Turn]
    ) -> list[Turn]:
        """Stores the reply and closes what it answers, as one. Returns every turn it changed."""
        reply = self._add(reply, mode, platform_ids)
        for turn in answers:
            self._insert("answers", {"reply_id": reply.id, "answered_id": turn.id})
        answered = [
            self._mark(turn, TurnState.ANSWERED, turn.reason if turn.state is TurnState.DUE else "")
            for turn in answers
        ]
        return [*answered, reply]

    @transaction
    def mark(self, turns: Sequence[Turn], state: TurnState, reason: str) -> list[Turn]:
        return [self._mark(turn, state, reason) for turn in turns]

    @transaction
    def latest(self, place_id: int, count: int) -> list[Turn]:
        """Of every thread and scene, oldest first."""
        threads = threads_of(self._db, self._familiar_id, place_id)
        turns = [turn for thread in threads for turn in self._latest(place_id, thread, count)]
        return sorted(turns, key=lambda turn: turn.order)[-count:]

    @transaction
    def posted_lately(self, place_id: int, platform: str, count: int) -> list[str]:
        """Oldest first, the ids there of the latest typed turns, but for those from a log."""
        rows = self._db.execute(
            f"SELECT platform_id FROM ({TURNS} WHERE familiar_id = ? AND place_id = ?"
            " AND thread = '' ORDER BY position DESC, id DESC LIMIT ?) WHERE state != 'imported'"
            " AND platform_id IS NOT NULL AND (speaker IS NULL OR author_platform = ?)"
            " ORDER BY position, id",
            [self._familiar_id, place_id, count, platform],
        )
        return [id for (id,) in rows]

    @transaction
    def latest_in(self, room: Room, count: int) -> list[Turn]:
        """Of its present scene."""
        return self._in_scene(*room, count)

    @transaction
    def to_answer(self, place_id: int, thread: str, count: int) -> tuple[list[Turn], list[Turn]]:
        """The oldest turns that are due, and the latest turns of any kind."""
        rows = self._db.query(
            f"{OPEN_TURNS} AND place_id = ? AND thread = ? AND state = 'due' ORDER BY id LIMIT ?",
            [self._familiar_id, place_id, thread, count],
        )
        due = [turn_from(row) for row in rows]
        return due, self._in_scene(place_id, thread, count) if due else []

    @transaction
    def by_ids(self, ids: Collection[int]) -> list[Turn]:
        return turns_with(self._db, ids)

    @transaction
    def in_state(self, place_id: int, state: TurnState) -> list[Turn]:
        rows = self._db.query(
            f"{OPEN_TURNS} AND place_id = ? AND state = ? ORDER BY id",
            [self._familiar_id, place_id, state.value],
        )
        return [turn_from(row) for row in rows]

    @transaction
    def interrupted(self) -> list[Turn]:
        """What was still to be judged or answered when the last run ended."""
        rows = self._db.query(f"{OPEN_TURNS} AND state IN ('arrived', 'due')", [self._familiar_id])
        return [turn_from(row) for row in rows]

    @transaction
    def erase_held(self, place_id: int) -> None:
        self._db.execute(
            "DELETE FROM turns WHERE familiar_id = ? AND place_id = ? AND state = 'held'",
            [self._familiar_id, place_id],
        )

    def _in_scene(self, place_id: int, thread: str, count: int) -> list[Turn]:
        after = self._db.execute(
            "SELECT after_position, after_id FROM scenes"
            " WHERE familiar_id = ? AND place_id = ? AND thread = ?",
            [self._familiar_id, place_id, thread],
        ).fetchone()
        latest = self._latest(place_id, thread, count)
        return [turn for turn in latest if not after or turn.order > after]

    def _latest(self, place_id: int, thread: str, count: int) -> list[Turn]:
        rows = self._db.query(
            f"{TURNS} WHERE familiar_id = ? AND place_id = ? AND thread = ?"
            " ORDER BY position DESC, id DESC LIMIT ?",
            [self._familiar_id, place_id, thread, count],
        )
        return [turn_from(row) for row in rows][::-1]

    def _add(self, turn: Turn, mode: Mode, platform_ids: Sequence[str | None]) -> Turn:
        # Clocks differ, but what arrives later must stand later.
        (last,) = self._db.execute(
            "SELECT max(position) FROM turns WHERE familiar_id = ? AND place_id = ? AND thread = ?",
            [self._familiar_id, *turn.room],
        ).fetchone()
        position = max(position_of(turn.at), last or 0)
        row = {
            "familiar_id": self._familiar_id,
            "position": position,
            "place_id": turn.place_id,
            "thread": turn.thread,
            "text": turn.text,
            "at": timestamp(turn.at),
            "mode": mode.value,
            "state": turn.state.value,
            "reason": turn.reason,
        }
        if author := turn.author:
            row |= {
                "speaker": author.slug,
                "author_platform": author.platform,
                "author_user_id": author.user_id,
                "author_username": author.username,
                "author_display_name": author.display_name,
            }
        turn_id = self._insert("turns", row)
        for platform_id in filter(None, platform_ids):
            self._insert("platform_messages", {"turn_id": turn_id, "platform_id": platform_id})
        return replace(turn, id=turn_id, position=position)

    def _mark(self, turn: Turn, state: TurnState, reason: str) -> Turn:
        self._db.execute(
            "UPDATE turns SET state = ?, reason = ? WHERE id = ?", [state.value, reason, turn.id]
        )
        return replace(turn, state=state, reason=reason)


def threads_of(db: Database, familiar_id: str, place_id: int) -> list[str]:
    rows = db.execute(
        f"{_ROOMS.format('AND id = :place')} SELECT name FROM rooms WHERE name IS NOT NULL",
        {"owner": familiar_id, "place": place_id},
    )
    return [row[0] for row in rows]


def turns_with(db: Database, ids: Iterable[int]) -> list[Turn]:
    """In the order that they were said."""
    rows = db.query(f"{TURNS} WHERE id {AMONG} ORDER BY position, id", [listed(ids)])
    return [turn_from(row) for row in rows]


def position_of(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


def turn_from(row: dict[str, Any]) -> Turn:
    names = (row[f"author_{part}"] for part in ("platform", "user_id", "username", "display_name"))
    return Turn(
        id=row["id"],
        place_id=row["place_id"],
        author=Author(*names) if row["speaker"] else None,
        text=row["text"],
        at=datetime.fromisoformat(row["at"]),
        state=TurnState(row["state"]),
        reason=row["reason"],
        platform_id=row["platform_id"],
        thread=row["thread"],
        position=row["position"],
    )
