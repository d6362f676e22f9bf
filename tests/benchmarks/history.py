"""A long, made-up history: Zipf's law chooses its words, its speakers and its channels."""

import json
import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product

from familiar_engine.domain.chat import Place, PlaceKind
from familiar_engine.domain.readers import OPEN
from familiar_engine.memory.recall.english import STOP_WORDS
from familiar_engine.store.database import timestamp
from familiar_engine.store.history import open_history
from familiar_engine.store.turns import position_of

CHANNELS = [
    Place(1000 + n, PlaceKind.CHANNEL, f"wing-{n}", 1, "Inn", readers=OPEN) for n in range(200)
]
DM = Place(99, PlaceKind.DM, "ingrid")
_BEGAN, _LASTED = datetime(2022, 1, 1, tzinfo=UTC), timedelta(days=1200)
_SYLLABLES = ["".join(pair) for pair in product("bdfgklmnprtv", "aiou")]


class Zipf:
    def __init__(self, things, chance):
        self.things, self._chance = things, chance
        self._weights = list(accumulate(1 / (rank + 2.7) for rank in range(len(things))))

    def some(self, count):
        return self._chance.choices(self.things, cum_weights=self._weights, k=count)


class Chatter:
    """As in English, the commonest words are stop words, and make up nearly half of the text."""

    def __init__(self, seed=1):
        order, self.chance = random.Random(0), random.Random(seed)
        short, long = (["".join(each) for each in product(_SYLLABLES, repeat=n)] for n in (2, 3))
        made_up = order.sample(short, len(short)) + order.sample(long, 48_000)
        self.words = Zipf(
            sorted(STOP_WORDS, key=lambda word: (len(word), word)) + made_up, self.chance
        )
        self.people = Zipf([f"{word.title()}ex" for word in made_up[-300:]], self.chance)
        self.places = Zipf([*CHANNELS[:150], DM, *CHANNELS[150:]], self.chance)

    def message(self):
        return " ".join(self.words.some(3 + min(int(self.chance.expovariate(1 / 12)), 120)))


@dataclass(frozen=True)
class Planted:
    place: Place
    text: str
    query: str


def _plants(chatter):
    """Half have a word of their own. The others have only a new mixture of everyday words."""
    for number in range(100):
        place = DM if number % 5 == 0 else chatter.chance.choice(CHANNELS)
        everyday = chatter.chance.sample(chatter.words.things[300:3000], 3)
        asked = [f"zq{number}x", everyday[0]] if number % 2 else everyday
        text = f"{' '.join(asked)} {chatter.message()}"
        yield Planted(place, text, f"What about the {' and '.join(asked)}?")


async def build_history(home, turn_count, memory_count=3000):
    """Returns turns that are planted evenly through it. Nothing is indexed yet."""
    async with open_history(home.folder.history, home.folder.id) as history:
        for place in (*CHANNELS, DM):
            await history.places.remember(place)
    chatter = Chatter()
    planted = {turn_count * n // 100: each for n, each in enumerate(_plants(chatter))}

    def turns():
        for number in range(turn_count):
            at, (name,) = _BEGAN + _LASTED / turn_count * number, chatter.people.some(1)
            each = planted.get(number) or Planted(*chatter.places.some(1), chatter.message(), "")
            yield each.place.id, name.lower(), name, each.text, timestamp(at), position_of(at)

    def memories():
        for name in chatter.people.some(memory_count):
            rooms = json.dumps([[chatter.places.some(1)[0].id, ""]])
            yield f"people/console-{name.lower()}", f"{name} {chatter.message()}", rooms

    with closing(sqlite3.connect(home.folder.history)) as db, db:
        db.executemany(
            "INSERT INTO turns (familiar_id, place_id, speaker, author_platform, author_user_id,"
            " author_username, author_display_name, text, at, position, mode, state, reason)"
            " VALUES ('wisp', ?1, 'console-' || ?2, 'console', ?2, ?3, '', ?4, ?5, ?6,"
            " 'text_conversation_rp', 'imported', '')",
            turns(),
        )
        db.executemany(
            "INSERT INTO memories (familiar_id, subject, text, rooms, importance, written_by,"
            " valid_from, recorded_at) VALUES ('wisp', ?1, ?2, ?3, 5, 'writer', ?4, ?4)",
            ((*row, timestamp(_BEGAN)) for row in memories()),
        )
    return list(planted.values())
