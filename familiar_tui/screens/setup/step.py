"""What the pages of the set-up screen share."""

from collections.abc import Awaitable, Callable

from textual.message import Message

from familiar_engine.engine import Engine
from familiar_tui.widgets.attempts import failure_of
from familiar_tui.widgets.text import BAD, Outcome
from familiar_tui.widgets.view import View


class Step(View):
    DEFAULT_CSS = """
    Step {
        height: 1fr; padding: 0 1; overflow-y: auto;
        & > * { margin-top: 1; }
        Input { background: $panel; }
    }
    """
    TITLE = ""

    class ModelChosen(Message):
        pass

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, id=type(self).__name__)
        self.outcome = Outcome()

    def take_focus(self) -> None:
        self.query("Input, Rows").first().focus()

    def begin(self, doing: str, work: Callable[[], Awaitable[object]]) -> None:
        """Starts `work` in place of any under way. Leaving the screen cancels it."""

        async def run() -> None:
            self.outcome.show(doing)
            if failure := await failure_of(work):
                self.outcome.show(failure, BAD)

        self.run_worker(run, exclusive=True)  # type: ignore[arg-type]

    def model_chosen(self) -> None:
        self.outcome.show("")
        self.post_message(self.ModelChosen())
