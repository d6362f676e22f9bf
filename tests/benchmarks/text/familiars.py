"""The two familiars. Their histories are built once, and kept in the cache."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from familiar_engine.domain.chat import Place, PlaceKind
from familiar_engine.domain.readers import OPEN
from familiar_engine.running import open_familiar
from familiar_engine.store.database import timestamp
from familiar_engine.store.history import open_history
from familiar_engine.store.turns import position_of
from tests.benchmarks.history import Chatter
from tests.benchmarks.kept_history import give_kept_history

# A plan and a typist's pace are waits on purpose, and one person does all the talking.
SETTINGS = """
modes.text_conversation_rp.think_first = false
typing_simulation.enabled = false
discord.flood_limit = 0
"""
SHEET = "keeps a shop\n$if content.includes('shop NUMBER'): is open late\n" * 10
_DISTINCT_TEXTS = 4999
_BEGAN, _LASTED = datetime(2022, 1, 1, tzinfo=UTC), timedelta(days=1200)


@dataclass(frozen=True)
class Size:
    name: str
    channels: int
    turns: int
    memories: int
    entities: int
    lore_entries: int
    persona_bytes: int


SIZES = (
    Size("small", 1, 200, 20, 2, 10, 2000),
    Size("large", 500, 1_000_000, 3000, 200, 5000, 200_000),
)


async def furnish(home, inn, size):
    """The tavern, where turns are timed, has half of the history and two of the cast."""
    wings = (inn.server.add_channel(f"wing-{number}") for number in range(1, size.channels))
    channels, chatter = [inn.tavern, *wings], Chatter(seed=5)
    home.write("character.toml", SETTINGS)
    await give_kept_history(home, size.name, lambda new: _fill(new, channels, size), __file__)
    for channel in channels:
        home.subscribe(channel)
        home.write(f"channels/{channel.id}.toml", 'mode = "text_conversation_rp"')
    for id in range(1, size.entities + 1):
        home.write(f"entities/{id}-extra-{id}.txt", SHEET.replace("NUMBER", str(id)))
        bound_in = channels[0 if id <= 2 else id]
        home.write(f"entities/{id}.toml", f'bindings = ["channel {bound_in.id}"]')
    keys = chatter.words.things[300:]
    entries = {
        number: {"key": [keys[number]], "content": f"Lore {number}. " * 30}
        for number in range(size.lore_entries)
    }
    await _succeed(home, "import", _beside(home, "world.json", json.dumps({"entries": entries})))
    line = "{{char}} has tended the lamp for {{user}} through a long and stormy history. "
    paragraph = line + "The lamp is old. " * 50 + "\n\n"
    home.write("character.md", paragraph * (size.persona_bytes // len(paragraph)))
    home.write("facts.txt", "mood: calm")
    home.write("memory/self/first_mes.md", "Come in, {{user}}.")
    await _succeed(home, "memory", "rebuild", "files")


def _beside(home, name, text):
    (path := home.data.path.with_name(name)).write_text(text)
    return path


async def _succeed(home, *arguments):
    outcome = await home.shell(*arguments)
    assert outcome.code == 0, outcome.err


async def _fill(home, channels, size):
    async with open_history(home.folder.history, home.folder.id) as history:
        for each in channels:
            place = Place(each.id, PlaceKind.CHANNEL, each.name, each.server.id, readers=OPEN)
            await history.places.remember(place)
    chatter = Chatter()
    texts = [chatter.message() for _ in range(_DISTINCT_TEXTS)]

    def turns():
        for number, name in enumerate(chatter.people.some(size.turns)):
            at, place = _BEGAN + _LASTED / size.turns * number, number % 2 and number // 2
            text = texts[number % len(texts)]
            yield channels[place % len(channels)].id, name, text, timestamp(at), position_of(at)

    def memories():
        for name in chatter.people.some(size.memories):
            rooms = json.dumps([[chatter.chance.choice(channels).id, ""]])
            yield f"people/console-{name.lower()}", f"{name} {chatter.message()}", rooms

    with closing(sqlite3.connect(home.folder.history)) as db, db:
        db.executemany(
            "INSERT INTO turns (familiar_id, place_id, speaker, author_platform, author_user_id,"
            " author_username, author_display_name, text, at, position, mode, state, reason)"
            " VALUES ('wisp', ?1, 'console-' || lower(?2), 'console', lower(?2), ?2, '', ?3, ?4,"
            " ?5, 'text_conversation_rp', 'imported', '')",
            turns(),
        )
        db.executemany(
            "INSERT INTO memories (familiar_id, subject, text, rooms, importance, written_by,"
            " valid_from, recorded_at) VALUES ('wisp', ?1, ?2, ?3, 5, 'writer', ?4, ?4)",
            ((*row, timestamp(_BEGAN)) for row in memories()),
        )
    async with open_familiar(home.data, home.folder, "a benchmark") as engine:
        await engine.mind.recall.catch_up()
