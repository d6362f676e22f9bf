"""Drives the panel as a person does: by keys, and by what is on the screen."""

from textual import events

from familiar_tui.screens.panel import Panel
from tests.waiting import until


class Operator:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def engine(self):
        return self.app.engine

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def enter(self, text):
        await self.paste(text)
        await self.press("enter")

    async def sees(self, *texts):
        await self._until(lambda: all(text in self.screen for text in texts), texts)

    async def no_longer_sees(self, text):
        await self._until(lambda: text not in self.screen, f"no {text!r}")

    async def sees_panel(self):
        def is_up():
            return any(
                isinstance(each, Panel) and all(pane.is_mounted for pane in each.panes)
                for each in self.app.screen_stack
            )

        await self._until(is_up, "the panel")
        await self.pilot.pause()

    async def _until(self, condition, awaited):
        try:
            await until(condition)
        except TimeoutError:
            raise AssertionError(f"Waited for {awaited}, but saw:\n{self.screen}") from None
