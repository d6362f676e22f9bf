"""Conversations that the familiar hears without being addressed, and its writer's answers."""

import json

from familiar_engine.domain.chat import Message, Place, PlaceKind
from familiar_engine.domain.readers import OPEN
from familiar_engine.domain.unplatformed import person_called
from tests.standins.openai import Say

TAVERN = Place(1, PlaceKind.CHANNEL, "tavern", 9, readers=OPEN)
YARD = Place(2, PlaceKind.CHANNEL, "yard", 9, readers=OPEN)
DM = Place(3, PlaceKind.DM, "Ingrid")
ELSEWHERE = Place(4, PlaceKind.CHANNEL, "harbour", 8, readers=OPEN)


async def hear(engine, text, name="Ingrid", place=TAVERN):
    """Its platform id is its first text."""
    message = Message(place, person_called(name), text, engine.clock.now(), platform_id=text)
    await engine.inbox.receive(message)


def note(text, person="Ingrid", **more):
    return {"person": person, "text": text, "kind": "fact", "turns": [1], **more}


def answer(*notes, session=""):
    return json.dumps({"session": session, "memories": notes})


def held(text, until):
    return Say(text, hold=until, held_after=1)


async def write(engine, llm, *notes, session=""):
    llm.side = lambda _: answer(*notes, session=session)
    return await engine.mind.projectors.run_now("writer")


async def believed(engine):
    return await engine.history.memories.believed(engine.clock.now())


async def texts(engine):
    return [memory.text for memory in await believed(engine)]


def shown(llm):
    return llm.side_requests[-1].messages[-1]["content"]
