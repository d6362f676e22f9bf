"""Hands a task to a subagent: a side conversation with its own prompt, tools and turn limit."""

import logging
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import count
from typing import Any

from pydantic import Field, create_model

from familiar_engine.config.shaping_settings import Subagent
from familiar_engine.config.toml.read import fold
from familiar_engine.context.additions import Scene
from familiar_engine.conversation.reply.writer import Writer
from familiar_engine.conversation.tools.rounds import finish_rounds
from familiar_engine.conversation.tools.toolbox import Arguments, Tool
from familiar_engine.domain.calls import PromptMessage, Slot, ToolCall
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.text import without_reasoning
from familiar_engine.providers.failures import ModelError
from familiar_engine.providers.requests import Request

log = logging.getLogger(__name__)

MOST_A_REPLY = 3
DEADLINE_S = 120
_NAME = "delegate"


class Delegate(Arguments):
    to: str
    task: str = Field(min_length=1, max_length=8000, description="It sees nothing else.")


class SubagentTools:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def offer(self, scene: Scene) -> Iterator[Tool[Any]]:
        subagents = self._writer.files.profile.settings.subagents
        if subagents and scene.direction.has_familiar:
            listed = "; ".join(f"{name}: {each.description}" for name, each in subagents.items())
            yield Tool(_NAME, _described(listed), partial(self._delegate, count(1)), DEADLINE_S)

    async def _delegate(self, tasks: Iterator[int], scene: Scene, asked: Delegate) -> str:
        subagents, name = self._writer.files.profile.settings.subagents, fold(asked.to)
        if name not in subagents:
            raise FamiliarError(f"there is no such helper. There are: {', '.join(subagents)}")
        if next(tasks) > MOST_A_REPLY:
            raise FamiliarError(f"you may hand over {MOST_A_REPLY} tasks for one reply")
        try:
            return await self._run(name, subagents[name], scene, asked.task)
        except ModelError:  # It is logged, and may name the operator's accounts or machines.
            raise FamiliarError("its model failed. The operator can see why") from None

    async def _run(self, name: str, subagent: Subagent, scene: Scene, task: str) -> str:
        """It has the scene of the reply that it serves, and so knows only what that may know."""
        writer, redact = self._writer, self._writer.files.secrets.redact
        tools = self._tools_of(name, subagent, scene) if subagent.max_turns > 1 else []
        request = Request(
            Slot.MAIN_PROSE,
            [
                PromptMessage("system", redact(subagent.system_prompt)),
                PromptMessage("user", redact(task)),
            ],
            scene.place.id,
            due=scene.window.due,
            tools=[tool.spec for tool in tools],
            overrides=scene.direction.overrides,
            tidy=without_reasoning,
        )

        async def run(call: ToolCall) -> str:
            writer.asides.add(scene.window.due[-1], redact(f"{name} called {call.name}"))
            return redact(await writer.toolbox.run(call, tools, scene))

        ask = writer.models.answer
        said = await finish_rounds(request, await ask(request), subagent.max_turns - 1, run, ask)
        return said[-1] if said else "It finished without a report."

    def _tools_of(self, name: str, subagent: Subagent, scene: Scene) -> list[Tool[Any]]:
        offered = {each.name: each for each in self._writer.toolbox.tools_for(scene)}
        offered.pop(_NAME, None)
        if missing := [each for each in subagent.tools if each not in offered]:
            log.warning(
                "subagents.%s goes without %s: in %s it can have only %s",
                *(name, ", ".join(missing), scene.place, ", ".join(offered)),
            )
        return [tool for tool in offered.values() if tool.name in subagent.tools]


@lru_cache(maxsize=4)
def _described(listed: str) -> type[Delegate]:
    description = f"Hand a task to a helper, and get its report. {listed}"
    return create_model("Delegate", __base__=Delegate, __doc__=description)
