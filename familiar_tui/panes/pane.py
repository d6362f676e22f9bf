"""What panes share."""

from familiar_engine.engine import Engine
from familiar_tui.widgets.rows import Rows
from familiar_tui.widgets.view import View


class Pane(View):
    DEFAULT_CSS = "Pane { height: 1fr; }"
    BLANK = True
    TITLE = ""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, id=self.TITLE.lower())

    def take_focus(self) -> None:
        self.query(Rows).first().focus()

    def ready_for(self, action: str) -> None:
        """Brings up whatever `action` works on, when it is asked for by name."""
