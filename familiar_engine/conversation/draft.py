"""The half of a reply that changes nothing, and so can be begun early or thrown away."""

import asyncio
from collections.abc import Callable

from familiar_engine.context.prompt import Prompter
from familiar_engine.context.window import Window
from familiar_engine.domain.calls import Slot
from familiar_engine.providers.models import Answer, Models, Request


class Draft:
    """The prompt, and the model's answer to it. Both are under way as soon as it is made."""

    def __init__(
        self, window: Window, prompter: Prompter, models: Models, tidy: Callable[[str], str]
    ) -> None:
        self.window = window
        self.passes = prompter.side_passes(window)
        self.on_delay: Callable[[str], None] = lambda _: None
        self._followers: list[Callable[[str], None]] = []
        self._text: str | None = None
        self.prompt = asyncio.create_task(prompter.prompt(window, self.passes))
        self.answer = asyncio.create_task(self._ask(models, tidy))

    def follow(self, on_text: Callable[[str], None]) -> None:
        """`on_text` is told the raw text so far, which is "" each time a model starts."""
        if on_text in self._followers:
            return
        self._followers.append(on_text)
        if self._text is not None:
            on_text("")
        if self._text:
            on_text(self._text)

    def serves(self, window: Window) -> bool:
        """Whether the same people said the same things in both."""
        ours, theirs = (
            [(turn.room, turn.author, turn.text) for turn in each.turns]
            for each in (self.window, window)
        )
        return ours == theirs and not self.answer.cancelling()

    async def close(self) -> None:
        self.prompt.cancel()
        self.answer.cancel()
        await asyncio.gather(self.prompt, self.answer, return_exceptions=True)

    async def _ask(self, models: Models, tidy: Callable[[str], str]) -> Answer:
        prompt = await self.prompt
        request = Request(
            Slot.MAIN_PROSE,
            prompt.messages,
            prompt.place_id,
            urgent=prompt.is_spoken,
            tidy=tidy,
            on_text=self._tell,
            on_delay=lambda why: self.on_delay(why),
        )
        return await models.answer(request)

    def _tell(self, text: str) -> None:
        self._text = text
        for on_text in self._followers:
            on_text(text)
