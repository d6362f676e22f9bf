"""What Wisp has learned at the inn, for tests, snapshots and screenshots. It is scripted."""

from datetime import timedelta

from familiar_engine.domain.chat import Author, Message, Mode, Place, PlaceKind, TurnState
from familiar_engine.domain.events import MemoriesChanged
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.domain.readers import OPEN

TAVERN = Place(901, PlaceKind.CHANNEL, "tavern", 900, "The Drowned Bell", readers=OPEN)
QUESTS = Place(902, PlaceKind.CHANNEL, "quests", 900, "The Drowned Bell", readers=OPEN)
DM = Place(903, PlaceKind.DM, "Tomas")
INGRID = Author("discord", "11", "ingrid", "Ingrid")
TOMAS = Author("discord", "12", "tomas", "Tomas")
MAEVE = Author("discord", "13", "maeve", "Maeve")
LORE = "# The marsh\n\nThe short cut through the marsh has never led anywhere.\n"
# Days ago, where, who, what they said, its subject if not them, and what was learned.
LEARNED = [
    (19, TAVERN, INGRID, "cello practice again, my poor fingers", "", "Ingrid plays the cello."),
    (17, TAVERN, MAEVE, "I keep bees behind the mill", "", "Maeve keeps bees behind the mill."),
    (14, TAVERN, TOMAS, "never putting me on a boat", "", "Tomas is afraid of boats."),
    (
        12,
        QUESTS,
        MAEVE,
        "ferry leaves at noon, if the captain wakes",
        "topics/the-ferry",
        "The ferry leaves at noon.",
    ),
    (9, TAVERN, INGRID, "I teach on Tuesdays", "", "Ingrid teaches music on Tuesdays."),
    (6, DM, TOMAS, "don't tell her, but I bought a ring", "", "Tomas has bought a ring."),
    (
        4,
        QUESTS,
        TOMAS,
        "the storm took the north bridge",
        "topics/north-road",
        "A storm has closed the north road.",
    ),
    (
        3,
        TAVERN,
        MAEVE,
        "that was the best game night yet",
        "sessions/2025-05-29-evening",
        "Game night ran late, and Maeve won at dice.",
    ),
    (2, TAVERN, INGRID, "eel pie was a mistake", "", "Ingrid has sworn off eel pie."),
    (1, TAVERN, INGRID, "sold the cello! it's viola now", "", "Ingrid plays the viola now."),
]


async def fill_memory(engine, home):
    """The viola supersedes the cello. Returns the memories, oldest first."""
    history, memories = engine.history, []
    for days, place, author, said, subject, text in LEARNED:
        at = engine.clock.now() - timedelta(days=days)
        await history.places.remember(place)
        turn = await history.turns.add_message(Message(place, author, said, at), Mode.FULL_RP)
        await history.turns.mark([turn], TurnState.HEARD, "not addressed")
        memory = Memory(
            subject=subject or f"people/{author.slug}",
            text=text,
            rooms=frozenset([turn.room]),
            source_ids=(turn.id,),
            written_by=Hand.WRITER,
            valid_from=at,
            recorded_at=at,
        )
        replacing = [memories[0].id] if "viola" in text else []
        memories.append(await history.memories.add(memory, replacing))
    await engine.mind.people.load()
    home.write("memory/lore/marsh.md", LORE)
    await engine.mind.library.write()
    engine.events.publish(MemoriesChanged())
    return memories
