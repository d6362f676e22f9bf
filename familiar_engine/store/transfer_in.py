"""Takes in history from elsewhere, in one transaction: all of it or none."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, TypeVar

from familiar_engine.domain.chat import TYPED, Author, Mode, Place, Room, TurnState
from familiar_engine.domain.memory import Memory, Summary
from familiar_engine.store.database import timestamp
from familiar_engine.store.history import History
from familiar_engine.store.memories import Memories
from familiar_engine.store.places import place_row
from familiar_engine.store.repository import transaction
from familiar_engine.store.summaries import summary_row
from familiar_engine.store.turns import position_of

Result = TypeVar("Result")

# For a turn that no platform gave an id. The position keeps two familiars' turns apart.
OWN_ID = "'turn-' || id || '-' || position"
_MOST_ANSWERED = 20
_BATCH = 1000
_CACHE_KIB = 64 * 1024
_COLUMNS = (
    "id, familiar_id, place_id, thread, speaker, author_platform, author_user_id,"
    " author_username, author_display_name, text, at, position, mode"
)
_WIDTH = _COLUMNS.count(",") + 1


class Entry(NamedTuple):
    """A turn on its way in or out. Its id is unique within its place."""

    id: str
    place: Place
    author: Author | None
    text: str
    at: datetime
    thread: str = TYPED
    mode: Mode | None = None
    position: int | None = None
    more_ids: tuple[str, ...] = ()
    # The ids that a reply answers. With None, whatever was said since the reply before it.
    answers: tuple[str, ...] | None = None


class Twin(NamedTuple):
    """The turn that already has an entry's id."""

    turn_id: int
    text: str
    at: datetime
    is_new: bool


class _StoppedError(Exception):
    pass


class Intake(Memories):
    """Good for one import. Apart from `take`, its methods are for the work that it is given."""

    def __init__(self, history: History, now: datetime) -> None:
        super().__init__(history.connection)
        self._places = history.places
        self._now = position_of(now)
        self._stop = threading.Event()
        self._opened: set[int] = set()
        self._first_id = self._next_id = 0
        self._unanswered: defaultdict[Room, deque[tuple[int, int]]] = defaultdict(
            lambda: deque(maxlen=_MOST_ANSWERED)
        )
        self._turns: list[object] = []
        self._answers: list[tuple[int, int]] = []
        self._execute = self._db.conn.execute

    async def take(self, work: Callable[[], Result]) -> Result:
        """Runs `work` on the database's thread. If it raises, nothing is kept."""
        try:
            result = await self._in_one_go(work)
        finally:
            self._stop.set()
        await self._places.load()
        self._places.changes += 1
        await self.scrub()  # The write-ahead log has grown as large as the import.
        return result

    def check_wanted(self) -> None:
        """Raises if `take` has been cancelled."""
        if self._stop.is_set():
            raise _StoppedError

    def add_turn(self, entry: Entry, mode: Mode) -> int | Twin:
        """The new turn's id or, with nothing added, what has the entry's id already."""
        self.check_wanted()
        room, turn_id = Room(entry.place.id, entry.thread), self._next_id
        if room.place_id not in self._opened:
            self._open(room.place_id)
        if not self._claim(room.place_id, entry.id, turn_id):
            return self._twin(room.place_id, entry.id)
        for other_id in entry.more_ids:
            self._claim(room.place_id, other_id, turn_id)
        # A time in the future would hold the turn at the end of every window until then.
        position = min(entry.position or position_of(entry.at), self._now)
        self._turns += (turn_id, self._familiar_id, *room, *_names(entry.author))
        self._turns += (entry.text, timestamp(entry.at), position, str(mode))
        self._next_id += 1
        if entry.author:
            self._unanswered[room].append((turn_id, position))
        else:
            self._link(entry, room, turn_id, position)
        if turn_id % _BATCH == 0:
            self._flush()
        return turn_id

    def add_place(self, place: Place) -> None:
        """A place that is known stays as it is."""
        row = place_row(place) | {"familiar_id": self._familiar_id}
        self._insert("places", row, "ON CONFLICT DO NOTHING")

    def leave_unread(self, turn_ids: Iterable[int]) -> int:
        """The memory writer reads no imported turn but these. Returns how many are new."""
        self._flush()
        return self._db.conn.executemany(
            "INSERT INTO unread_turns (turn_id, place_id, thread, position)"
            " SELECT id, place_id, thread, position FROM turns WHERE id = ?",
            [(turn_id,) for turn_id in turn_ids if turn_id >= self._first_id],
        ).rowcount

    def add_summary(self, summary: Summary) -> bool:
        """False if its room has one already."""
        sql = "INSERT OR IGNORE INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?)"
        return bool(self._execute(sql, (self._familiar_id, *summary_row(summary))).rowcount)

    def add_memory(self, memory: Memory) -> bool:
        """False if it is here already, even retired."""
        self.check_wanted()
        sql = "SELECT 1 FROM memories WHERE familiar_id = ? AND subject = ? AND text = ?"
        if self._execute(sql, (self._familiar_id, memory.subject, memory.text)).fetchone():
            return False
        self._add(memory, ())
        return True

    @transaction
    def _in_one_go(self, work: Callable[[], Result]) -> Result:
        self._execute("PRAGMA defer_foreign_keys = ON")
        # platform_messages finds an id in every place, and logs may number each channel from 1.
        self._execute(
            "CREATE TEMP TABLE claimed (place_id INTEGER, platform_id TEXT, turn_id INTEGER,"
            " PRIMARY KEY (place_id, platform_id)) WITHOUT ROWID"
        )
        last = self._execute("SELECT seq FROM sqlite_sequence WHERE name = 'turns'").fetchone()
        self._first_id = self._next_id = last[0] + 1 if last else 1
        (cache_size,) = self._execute("PRAGMA cache_size").fetchone()
        self._execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        try:
            result = work()
            self._flush()
        finally:
            self._execute(f"PRAGMA cache_size = {cache_size}")
        self._execute(
            "INSERT INTO platform_messages SELECT turn_id, platform_id FROM claimed"
            " WHERE turn_id >= ? ORDER BY turn_id",
            [self._first_id],
        )
        self._execute("DROP TABLE claimed")
        return result

    def _flush(self) -> None:
        """In one statement, since SQLite journals each that fires a trigger."""
        if count := len(self._turns) // _WIDTH:
            rows = ", ".join([f"({'?, ' * _WIDTH}'{TurnState.IMPORTED}', '')"] * count)
            self._execute(
                f"INSERT INTO turns ({_COLUMNS}, state, reason) VALUES {rows}", self._turns
            )
            self._db.conn.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", self._answers)
            self._turns, self._answers = [], []

    def _open(self, place_id: int) -> None:
        self._opened.add(place_id)
        self._execute(
            f"INSERT OR IGNORE INTO claimed SELECT place_id, coalesce(platform_id, {OWN_ID}), id"
            " FROM turns LEFT JOIN platform_messages ON turn_id = id"
            " WHERE familiar_id = ? AND place_id = ?",
            [self._familiar_id, place_id],
        )

    def _claim(self, place_id: int, platform_id: str, turn_id: int) -> bool:
        sql = "INSERT OR IGNORE INTO claimed VALUES (?, ?, ?)"
        return bool(self._execute(sql, (place_id, platform_id, turn_id)).rowcount)

    def _twin(self, place_id: int, platform_id: str) -> Twin:
        self._flush()
        turn_id, text, at = self._execute(
            "SELECT id, text, at FROM claimed JOIN turns ON id = turn_id"
            " WHERE claimed.place_id = ? AND platform_id = ?",
            (place_id, platform_id),
        ).fetchone()
        return Twin(turn_id, text, datetime.fromisoformat(at), turn_id >= self._first_id)

    def _link(self, reply: Entry, room: Room, reply_id: int, position: int) -> None:
        """Erasing a message takes the replies to it too, so it must be known which they are."""
        waiting = self._unanswered.pop(room, ())
        if reply.answers is None:
            self._answers += [(reply_id, id) for id, earlier in waiting if earlier <= position]
        for platform_id in reply.answers or ():
            self._answers += self._execute(
                "SELECT ?, turn_id FROM claimed WHERE place_id = ? AND platform_id = ?",
                (reply_id, room.place_id, platform_id),
            )


@lru_cache(maxsize=4096)
def _names(who: Author | None) -> tuple[str | None, ...]:
    if not who:
        return (None,) * 5
    return who.slug, who.platform, who.user_id, who.username, who.display_name
