"""The tools that every familiar has: its memory, dice and reactions."""

import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from pydantic import Field

from familiar_engine.context.additions import Scene
from familiar_engine.context.remembered import Remembered
from familiar_engine.conversation.tools.toolbox import Arguments, Tool, loosely
from familiar_engine.domain.chat import Place
from familiar_engine.domain.events import MemoriesChanged
from familiar_engine.domain.memory import Hand, Memory
from familiar_engine.facts import DiceError, parse_dice, roll
from familiar_engine.memory.mind import Mind
from familiar_engine.memory.projectors.vetting import FICTION

_OTHER_THINGS = "topics/notes"
# What a prompt puts in front of a memory.
_LEAD = re.compile(r"(?:\([\d-]+\) )?(?:about [^:]+: )?")


class SearchMemory(Arguments):
    """Search what you have heard and learned, when your notes lack something from the past."""

    query: str = Field(min_length=1, max_length=300, description="A few key words.")


class Remember(Arguments):
    """Keep something true and lasting that you were told, or were asked to remember."""

    text: str = Field(min_length=1, max_length=400, description="One sentence that stands alone.")
    about: str = Field(default="", max_length=100, description="The person it is about, if any.")
    replaces: str = Field(default="", max_length=600, description="A note that it corrects.")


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
        if _players_of(scene, asked.about):
            text = FICTION + text.removeprefix(FICTION)
        known = await parts.history.memories.believed(now, subject)
        known = [each for each in known if scene.audience.may_know(each.rooms)]
        if any(each.text == text for each in known):
            return "You know that already."
        outdated = self._outdated(scene, known, asked.replaces)
        memory = Memory(
            subject=subject,
            text=text,
            rooms=frozenset({scene.window.room}).union(*(each.rooms for each in outdated)),
            source_ids=tuple(turn.id for turn in scene.window.due),
            importance=7,
            written_by=Hand.TOOL,
            valid_from=now,
            recorded_at=now,
        )
        await parts.history.memories.add(memory, [each.id for each in outdated])
        parts.events.publish(MemoriesChanged())
        is_beside = asked.replaces and not outdated
        return "Remembered. The earlier note stays as it is." if is_beside else "Remembered."

    def _outdated(self, scene: Scene, known: list[Memory], quoted: str) -> list[Memory]:
        """People correct only what is known of themselves, and only where it was learned."""
        speakers = {f"people/{turn.author.slug}" for turn in scene.window.due if turn.author}
        audience_of, room = self._mind.audiences.of, scene.window.room
        return [
            each
            for each in known
            if quoted
            and _quotes(loosely(quoted), loosely(each.text))
            and each.written_by in (Hand.TOOL, Hand.WRITER)
            and each.subject in (*speakers, _OTHER_THINGS)
            and all(audience_of(source).may_know([room]) for source in each.rooms)
        ][:1]

    def _subject(self, scene: Scene, name: str) -> str:
        """The player of a character with that name. Of two people, the one who is here."""
        people = self._mind.people
        named = _players_of(scene, name) or people.known_to(scene.audience, people.named_in(name))
        here = [turn.author.slug for turn in reversed(scene.window.turns) if turn.author]
        slugs = [slug for slug in here if slug in named] or (named if len(named) == 1 else [])
        return f"people/{slugs[0]}" if slugs else _OTHER_THINGS

    async def _add_reaction(self, scene: Scene, asked: React) -> str:
        await self._react(scene.place, str(scene.window.due[-1].platform_id), asked.emoji)
        return "Done."


def _quotes(quoted: str, text: str) -> bool:
    return quoted.endswith(text) and bool(_LEAD.fullmatch(quoted.removesuffix(text)))


def _players_of(scene: Scene, name: str) -> list[str]:
    personas = scene.direction.personas
    return [slug for slug in personas if personas[slug].casefold() == name.casefold()]


async def _roll(_: Scene, asked: RollDice) -> str:
    dice = parse_dice(asked.dice)
    # The modifier would be left out, and d20+5>=15 come out wrong.
    if dice.target and dice.modifier:
        raise DiceError("a comparison counts single dice. Roll without it, and compare the total")
    return str(roll(asked.dice))
