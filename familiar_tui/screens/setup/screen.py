"""The frame around the steps."""

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import ContentSwitcher, Input, Static

from familiar_engine.domain.calls import Slot
from familiar_engine.engine import Engine
from familiar_tui.screens.setup.discord_step import DiscordStep
from familiar_tui.screens.setup.model_steps import EmbeddedStep, OpenRouterStep, ServerStep
from familiar_tui.screens.setup.speech_step import SpeechStep
from familiar_tui.screens.setup.step import Step
from familiar_tui.screens.setup.twitch_step import TwitchStep
from familiar_tui.widgets.bars import KeyBar
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import GOOD, one_line, plain
from familiar_tui.widgets.troubles import why_no_model

_STEPS = (OpenRouterStep, ServerStep, EmbeddedStep, DiscordStep, SpeechStep, TwitchStep)


class Setup(ModalScreen[None]):
    """Each step is built when it is first looked at."""

    BLANK = True
    DEFAULT_CSS = """
    Setup {
        background: $background;
        align: center middle;
        #heading { height: 1; max-width: 110; padding: 0 1; }
        #steps { height: 1fr; max-width: 110; max-height: 26; }
        #menu { width: 21; height: 1fr; padding-top: 1; }
        ContentSwitcher { width: 1fr; height: 1fr; }
    }
    """
    BINDINGS = [
        Binding("escape", "dismiss", "to the panel"),
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
        Binding("tab", "app.focus_next", "next box"),
        Binding("ctrl+q", "app.quit", "quit", priority=True),
    ]

    def __init__(self, engine: Engine, first: type[Step] | None = None) -> None:
        super().__init__()
        self._engine = engine
        self._steps: dict[type[Step], Step] = {}
        self._first = first
        self._heading = Static(id="heading")
        self._menu: Rows[type[Step]] = Rows(
            [Column(), Column(fits=True)], self._cells, id, title="Set-up", id="menu"
        )
        self._menu.border_subtitle = "↑↓"
        self._pages = ContentSwitcher(classes="box")

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Horizontal(self._menu, self._pages, id="steps")
        yield KeyBar()

    async def on_mount(self) -> None:
        is_discord_next = self._has_model() and not DiscordStep.is_done(self._engine)
        await self._go_to(self._first or (DiscordStep if is_discord_next else _STEPS[0]))
        if not self._first and (is_discord_next or not self._has_model()):
            # What is wanted next is a key, and one that is typed goes where the focus is.
            self._step.take_focus()
        self.set_interval(0.5, self._menu.refresh_changed)

    async def on_rows_moved(self, moved: Rows.Moved) -> None:
        if moved.rows is self._menu and self._menu.current:
            await self._open(self._menu.current)

    def on_rows_chosen(self, chosen: Rows.Chosen) -> None:
        if chosen.rows is self._menu:
            self._step.take_focus()

    def on_paste(self, paste: events.Paste) -> None:
        """A key pasted while the menu has the focus belongs in the page's box."""
        if len(boxes := self._step.query(Input)) == 1:
            boxes.first().value = paste.text.strip()
            boxes.first().focus()

    async def on_step_model_chosen(self) -> None:
        await self._go_to(DiscordStep)
        self._step.take_focus()

    def action_step(self, steps: int) -> None:
        self._menu.focus()
        self._menu.action_move(steps)

    def _cells(self, kind: type[Step]) -> list[Content]:
        return [plain(kind.TITLE), plain("✓" * kind.is_done(self._engine), GOOD)]

    def _has_model(self) -> bool:
        return not why_no_model(self._engine)

    async def _go_to(self, kind: type[Step]) -> None:
        self._menu.show(_STEPS, at=id(kind))
        await self._open(kind)

    async def _open(self, kind: type[Step]) -> None:
        if kind not in self._steps:
            self._steps[kind] = kind(self._engine)
            await self._pages.add_content(self._steps[kind])
        self._step = self._steps[kind]
        self._pages.current, self._pages.border_title = self._step.id, kind.TITLE
        name = one_line(self._engine.name, "b $text-accent")
        if self._has_model():
            model = one_line(self._engine.models.targets(Slot.MAIN_PROSE)[0].model.short, GOOD)
            heading = Content.assemble(name, " answers with ", model, ". Press esc to talk to it.")
        else:
            heading = Content.assemble(name, " needs a model. Any one of the first three will do.")
        self._heading.update(heading)
