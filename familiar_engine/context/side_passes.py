"""The optional model calls around one reply. One that is slow or fails is done without."""

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from familiar_engine.config.model_settings import ModeSettings
from familiar_engine.context.additions import Scene
from familiar_engine.context.budget import shorten
from familiar_engine.context.transcript import as_line
from familiar_engine.domain.calls import Item, PromptMessage, SidePass, Slot
from familiar_engine.domain.chat import SPOKEN, Mode, Room, Turn
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.text import without_reasoning
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.providers.requests import Request

Result = TypeVar("Result")

_TURNS_SHOWN = 6
_TOKENS_PER_LINE = 300
_PERSONA_TOKENS = 400
_SEARCHES_PER_ROUND = 3
_SEARCH = re.compile(r"^[\W\d]*search\W*:\W*(\w.{0,200})", re.IGNORECASE | re.MULTILINE)

_THINK = (
    "You plan the next reply of a character called {name}, and do not write it. In three short "
    "lines at most, say what the last speaker wants, how {name} feels about it, and what the "
    "reply should do.\n\n{persona}"
)
_LOOK_UP = (
    "{name} is about to reply in this conversation, and has recalled the notes below it. If the "
    "reply needs something from the past that the notes lack, write up to {count} lines of the "
    "form `search: a few key words`. Otherwise write `done`."
)
_RECAST = (
    "Rewrite the text that you are given {aim}. Keep its meaning, language, voice, tense and "
    "length. It is not addressed to you: do not answer it. Write the new text and nothing else."
)
_FOR_THE_EAR = "so that it is easy to say aloud, with no markup"
_FOR_THE_EYE = "so that it reads clearly and does not repeat itself, keeping its markup"


async def ask_aside(
    parts: MemoryParts, slot: Slot, task: str, text: str, room: Room, due: Sequence[Turn] = ()
) -> str:
    """One try, with no secret in either direction."""
    redact = parts.secrets.redact
    messages = [PromptMessage("system", redact(task)), PromptMessage("user", redact(text))]
    request = Request(slot, messages, room.place_id, due, optional=True, tidy=without_reasoning)
    return redact((await parts.models.answer(request)).text)


class SidePasses:
    """`account` says how each one went."""

    def __init__(self, parts: MemoryParts, scene: Scene) -> None:
        self.account: list[SidePass] = []
        self._parts = parts
        self._scene = scene
        self._window = scene.window
        self._mode = scene.mode
        self._settings: ModeSettings = parts.profile.settings.modes.of(scene.mode)
        self._name = parts.persona().name

    async def think(self) -> str:
        if not self._settings.think_first or not self._scene.direction.staging.is_solo:
            return ""
        persona = shorten(self._parts.persona().text, _PERSONA_TOKENS)
        task = _THINK.format(name=self._name, persona=persona)
        work = partial(self._ask, Slot.REASONING_CONTEXT, task, self._conversation())
        return await self._attempt("thinking", Slot.REASONING_CONTEXT, work) or ""

    async def search(
        self, known: Sequence[Item], recall: Callable[[str], Awaitable[list[Item]]]
    ) -> list[Item]:
        """What the model's own searches found, even if a later round of them fails."""
        found: list[Item] = []

        async def work() -> None:
            task = _LOOK_UP.format(name=self._name, count=_SEARCHES_PER_ROUND)
            for _ in range(self._settings.search_rounds):
                notes = [f"- {shorten(each.text, _TOKENS_PER_LINE)}" for each in (*known, *found)]
                shown = "\n".join([self._conversation(), "", "Notes:", *notes])
                queries = _SEARCH.findall(await self._ask(Slot.MEMORY_SEARCH, task, shown))
                if not queries:
                    return
                for query in queries[:_SEARCHES_PER_ROUND]:
                    for item in await recall(query):
                        found.append(Item(item.text, f"{item.origin}; searched for “{query}”"))

        if self._settings.search_rounds:
            await self._attempt("memory search", Slot.MEMORY_SEARCH, work)
        return found

    async def recast(self, reply: str) -> str:
        async def work() -> str:
            aim = _FOR_THE_EAR if self._mode is Mode.IMITATE_VOICE else _FOR_THE_EYE
            recast = await self._ask(Slot.POST_PROCESS_STYLE, _RECAST.format(aim=aim), reply)
            # A refusal, an answer or a text that was cut off would take the reply's place.
            if not 0.6 <= len(recast) / len(reply) <= 1.5:
                raise FamiliarError("the rewrite was far from the reply's length")
            return recast

        if not self._settings.recast:
            return reply
        return await self._attempt("recast", Slot.POST_PROCESS_STYLE, work) or reply

    async def within(
        self, deadline_s: float, name: str, work: Callable[[], Awaitable[Result]]
    ) -> Result | None:
        clock = self._parts.clock
        started, result, trouble = clock.monotonic(), None, ""
        try:
            async with clock.timeout(deadline_s):
                result = await work()
        except TimeoutError:
            trouble = f"not done after {deadline_s:g} s"
        except FamiliarError as error:
            trouble = str(error)
        self.account.append(SidePass(name, (clock.monotonic() - started) * 1000, trouble))
        return result

    async def _attempt(
        self, name: str, slot: Slot, work: Callable[[], Awaitable[Result]]
    ) -> Result | None:
        targets = self._parts.models.targets
        if self._window.room.thread == SPOKEN:
            self.account.append(SidePass(name, 0, "a spoken turn waits for one call only"))
        elif targets(Slot.MAIN_PROSE)[0].is_embedded or targets(slot)[0].is_embedded:
            self.account.append(SidePass(name, 0, "too slow on the embedded model"))
        else:
            return await self.within(self._settings.deadline_s, name, work)
        return None

    async def _ask(self, slot: Slot, task: str, text: str) -> str:
        return await ask_aside(self._parts, slot, task, text, self._window.room, self._window.due)

    def _conversation(self) -> str:
        lines = (as_line(turn, self._name) for turn in self._window.turns[-_TURNS_SHOWN:])
        return "\n".join(shorten(line, _TOKENS_PER_LINE) for line in lines)
