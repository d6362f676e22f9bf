"""What the pages of the set-up screen share."""

from collections.abc import Awaitable, Callable

from textual import events, on
from textual.message import Message
from textual.widgets import Button, ProgressBar

from familiar_engine.engine import Engine
from familiar_engine.providers.embedded.download import Progress
from familiar_tui.widgets.attempts import failure_of
from familiar_tui.widgets.text import BAD, Outcome
from familiar_tui.widgets.view import View
from familiar_tui.wording import size


class Step(View):
    DEFAULT_CSS = """
    Step {
        height: 1fr; padding: 0 1; overflow-y: auto;
        & > * { margin-top: 1; }
        Input { background: $panel; }
        & > Input.-textual-compact { padding: 0 1; }
        ProgressBar { display: none; width: 1fr; }
        Bar { width: 1fr; }
    }
    """
    TITLE = ""

    class ModelChosen(Message):
        pass

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, id=type(self).__name__)
        self.outcome = Outcome()
        self.bar = ProgressBar(show_eta=False)
        self._refusal = ""

    @staticmethod
    def is_done(engine: Engine) -> bool:
        """Whether the menu ticks it."""
        raise NotImplementedError

    def take_focus(self) -> None:
        self.query("Input, Rows").first().focus()

    def begin(self, doing: str, work: Callable[[], Awaitable[object]]) -> None:
        """Starts `work` in place of any under way. Leaving the screen cancels it."""

        async def run() -> None:
            self._forget_refusal()
            self.outcome.show(doing)
            self._refusal = await failure_of(work)
            self._show_refusal()
            self.bar.display = False

        self.run_worker(run, exclusive=True)  # type: ignore[arg-type]

    async def repaint(self) -> None:
        """Why the last try failed stays in view, though saving a secret brings a paint after it."""
        await super().repaint()
        self._show_refusal()

    def show_progress(self, progress: Progress) -> None:
        self.bar.display = True
        self.bar.update(total=progress.total, progress=progress.done)
        done = f"{progress.stage.capitalize()}: {size(progress.done)} of {size(progress.total)}."
        self.outcome.show(f"{done} Leaving stops it, safely.")

    def model_chosen(self) -> None:
        self.outcome.show("")
        self.post_message(self.ModelChosen())

    def _show_refusal(self) -> None:
        if self._refusal:
            self.outcome.show(self._refusal, BAD)

    @on(Button.Pressed)
    @on(events.Hide)
    def _forget_refusal(self) -> None:
        self._refusal = ""
