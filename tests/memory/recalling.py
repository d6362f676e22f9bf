"""A history to recall from, filled as an import fills it."""

import subprocess
import sys
from contextlib import asynccontextmanager

from familiar_engine.domain.chat import TYPED, Place, PlaceKind, Room
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.domain.readers import OPEN
from familiar_engine.running import open_familiar
from familiar_engine.store.database import timestamp
from familiar_engine.store.turns import position_of
from tests.standins.clock import START

TAVERN = Place(1, PlaceKind.CHANNEL, "tavern", 9, readers=OPEN)
GARDEN = Place(2, PlaceKind.CHANNEL, "garden", 9, readers=OPEN)
DM = Place(3, PlaceKind.DM, "ingrid")


class Past:
    def __init__(self, engine):
        self.engine = engine
        self.recall = engine.mind.recall

    async def add(self, *texts, place=TAVERN, thread=TYPED, name="Ingrid", at=START):
        await self.execute(
            "INSERT INTO turns (familiar_id, place_id, thread, speaker, author_platform,"
            " author_user_id, author_username, author_display_name, text, at, position, mode,"
            " state, reason) VALUES ('wisp', ?1, ?2, 'log-' || lower(?3), 'log', ?3, ?3, '', ?4,"
            " ?5, ?6, 'full_rp', 'imported', '')",
            [(place.id, thread, name, text, timestamp(at), position_of(at)) for text in texts],
        )
        await self.engine.mind.people.load()

    async def remember(self, text, *rooms, valid_to=None):
        memory = Memory(
            subject="people/log-ingrid",
            text=text,
            rooms=frozenset(rooms or [Room(TAVERN.id)]),
            written_by=Hand.WRITER,
            valid_from=START,
            valid_to=valid_to,
            recorded_at=START,
        )
        return await self.engine.history.memories.add(memory)

    async def execute(self, sql, rows=((),)):
        connection = self.engine.history.connection

        def write():
            with connection.db.atomic():
                connection.db.conn.executemany(sql, rows)

        await connection.run(write)

    async def found(self, query, place=TAVERN, skipping=()):
        audience = self.engine.audiences.of(Room(place.id))
        return [each.text for each in await self.recall.find(query, audience, 10, skipping)]


@asynccontextmanager
async def opened(home):
    async with open_familiar(home.data, home.folder, "a test", home.clock) as engine:
        for place in (TAVERN, GARDEN, DM):
            await engine.history.places.remember(place)
        yield Past(engine)


def everything_on_disk(home):
    # Not read here: closing a file would drop the locks that SQLite holds on it in this process.
    files = [path for path in home.folder.path.rglob("*") if path.is_file()]
    copy = "import sys\nfor name in sys.argv[1:]: sys.stdout.buffer.write(open(name, 'rb').read())"
    return subprocess.run([sys.executable, "-ISc", copy, *files], capture_output=True).stdout
