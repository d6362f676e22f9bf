"""The tools that every familiar has: its memory, dice and reactions."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from pydantic import Field

from familiar_engine.context.additions import Scene
from familiar_engine.context.remembered import Remembered
from familiar_engine.conversation.tools.toolbox import Arguments, Tool
from familiar_engine.domain.chat import Place
from familiar_engine.domain.events import MemoriesChanged
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.facts import roll
from familiar_engine.memory.mind import Mind

_OTHER_THINGS = "topics/notes"


class SearchMemory(Arguments):
    """Search what you have heard and learned, when your notes lack something from the past."""

    query: str = Field(min_length=1, max_length=300, description="A few key words.")


class Remember(Arguments):
    """Keep something true and lasting that you were told, or were asked to remember."""

    text: str = Field(min_length=1, max_length=400, description="One sentence that stands alone.")
    about: str = Field(default="", max_length=100, description="The person it is about, if any.")


class RollDice(Arguments):
    """Roll real dice."""

    dice: str = Field(max_length=100, description="Such as d20, 2d6+3 or 4d6kh3.")


class React(Arguments):
    """Put an emoji on the message that you are answering."""

    emoji: str = Field(min_length=1, max_length=64)


class Builtins:
    def __init__(self, mind: Mind, react: Callable[[Place, str, str], Awaitable[None]]) -> None:
        self._mind = mind
        self._react = react

    def offer(self, scene: Scene) -> Iterator[Tool[Any]]:
        if scene.direction.memory != "none":
            yield Tool("search_memory", SearchMemory, self._search)
            yield Tool("remember", Remember, self._remember)
        yield Tool("roll_dice", RollDice, _roll)
        last = scene.window.due[-1]
        if last.platform_id and last.author and last.author.is_person:
            yield Tool("react", React, self._add_reaction)

    async def _search(self, scene: Scene, asked: SearchMemory) -> str:
        found = await Remembered(self._mind, scene.audience, scene.window).recalled(asked.query)
        return "\n".join(f"- {item.text}" for item in found) or "Nothing comes to mind."

    async def _remember(self, scene: Scene, asked: Remember) -> str:
        parts, text = self._mind.parts, " ".join(asked.text.split())
        subject, now = self._subject(scene, asked.about), parts.clock.now()
        known = await parts.history.memories.believed(now, subject)
        if any(each.text == text and scene.audience.may_know(each.rooms) for each in known):
            return "You know that already."
        memory = Memory(
            subject=subject,
            text=text,
            rooms=frozenset({scene.window.room}),
            source_ids=tuple(turn.id for turn in scene.window.due),
            importance=7,
            written_by=Hand.TOOL,
            valid_from=now,
            recorded_at=now,
        )
        await parts.history.memories.add(memory)
        parts.events.publish(MemoriesChanged())
        return "Remembered."

    def _subject(self, scene: Scene, name: str) -> str:
        """Of two people with that name, the one who is here."""
        named = self._mind.people.named_in(name)
        here = [turn.author.slug for turn in reversed(scene.window.turns) if turn.author]
        slugs = [slug for slug in here if slug in named] or (named if len(named) == 1 else [])
        return f"people/{slugs[0]}" if slugs else _OTHER_THINGS

    async def _add_reaction(self, scene: Scene, asked: React) -> str:
        await self._react(scene.place, str(scene.window.due[-1].platform_id), asked.emoji)
        return "Done."


async def _roll(_: Scene, asked: RollDice) -> str:
    return str(roll(asked.dice))
