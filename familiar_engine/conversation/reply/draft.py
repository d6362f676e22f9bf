"""The half of a reply that changes nothing, and so can be begun early or thrown away."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from familiar_engine.context.additions import Scene
from familiar_engine.context.prompt import Prompter
from familiar_engine.conversation.reply.tidying import safe_so_far
from familiar_engine.conversation.tools.toolbox import Tool
from familiar_engine.domain.calls import Slot
from familiar_engine.providers.models import Models
from familiar_engine.providers.requests import Answer, Request


class Draft:
    """The prompt, and the model's answer to it. Both are under way as soon as it is made."""

    request: Request

    def __init__(
        self,
        scene: Scene,
        tools: Sequence[Tool[Any]],
        prompter: Prompter,
        models: Models,
        tidy: Callable[[str], str],
    ) -> None:
        self.scene = scene
        self.tools = tools
        self.passes = prompter.side_passes(scene)
        self.on_delay: Callable[[str], None] = lambda _: None
        self.text: str | None = None
        self._followers: list[Callable[[str], None]] = []
        self._earlier_rounds = ""
        self.prompt = asyncio.create_task(prompter.prompt(scene, self.passes, bool(tools)))
        self.answer = asyncio.create_task(self._ask(models, tidy))

    def follow(self, on_text: Callable[[str], None]) -> None:
        """`on_text` is told the text so far, which is "" each time a model starts afresh."""
        if on_text in self._followers:
            return
        self._followers.append(on_text)
        if self.text is not None:
            on_text("")
        if self.text:
            on_text(self.text)

    def end_round(self, filler: str = "") -> None:
        """What the model writes next follows what it has written, and the filler."""
        if said := ((self.text or "") + filler).strip():
            is_new = said != self._earlier_rounds.strip()
            self._earlier_rounds = (self.text or "") + filler + ("\n\n" if is_new else "")
            self._tell("")

    def serves(self, scene: Scene) -> bool:
        """Whether the same people said the same things in both, to the same characters."""
        ours, theirs = (
            (each.direction.staging, [(t.room, t.author, t.text) for t in each.window.turns])
            for each in (self.scene, scene)
        )
        return ours == theirs and not self.answer.cancelling()

    async def close(self) -> None:
        self.prompt.cancel()
        self.answer.cancel()
        await asyncio.gather(self.prompt, self.answer, return_exceptions=True)

    async def _ask(self, models: Models, tidy: Callable[[str], str]) -> Answer:
        prompt = await self.prompt
        self.request = Request(
            Slot.MAIN_PROSE,
            prompt.messages,
            prompt.place_id,
            due=self.scene.window.due,
            tools=[tool.spec for tool in self.tools],
            overrides=self.scene.direction.overrides,
            tidy=tidy,
            on_text=self._tell,
            on_delay=lambda why: self.on_delay(why),
        )
        return await models.answer(self.request)

    def _tell(self, raw: str) -> None:
        text = self._earlier_rounds + safe_so_far(raw)
        if raw and text == self.text:
            return
        self.text = text
        for on_text in self._followers:
            on_text(text)
