"""Dialogs. One that saves stays open until saving works, so nothing typed is lost."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Static
from textual.widgets.button import ButtonVariant

from familiar_engine.domain.text import printable
from familiar_tui.widgets.attempts import Work, failure_of, if_slow
from familiar_tui.widgets.editor import Editor
from familiar_tui.widgets.text import BAD, WARY, Outcome, one_line, plain


class Dialog(ModalScreen[None]):
    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 65%;
        #frame {
            width: 90%; max-width: 90; height: auto; max-height: 100%; padding: 1 2 0 2;
            background: $surface; border: round $primary;
            border-title-color: $text-primary; border-title-style: bold;
        }
        &.covered #frame { visibility: hidden; }
        Outcome, .buttons { margin-top: 1; }
        Input, TextArea { background: $panel; }
        #frame > Input { padding: 0 1; }
        TextArea { height: 10; margin-top: 1; padding: 0 0 0 1; }
    }
    """
    BINDINGS = [Binding("escape", "cancel"), Binding("ctrl+s", "accept", priority=True)]
    ACCEPT = "Save  ^s"
    VARIANT: ButtonVariant = "primary"

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title
        self._outcome = Outcome()
        self._warned_of_loss = False

    def compose(self) -> ComposeResult:
        with Vertical(id="frame") as frame:
            frame.border_title = one_line(self._heading)
            yield from self.body()
            yield self._outcome
            with Horizontal(classes="buttons"):
                yield Button(
                    "Cancel  esc" if self.ACCEPT else "Close  esc", id="cancel", compact=True
                )
                if self.ACCEPT:
                    yield Button(self.ACCEPT, self.VARIANT, id="accept", compact=True)

    def body(self) -> Iterable[Widget]:
        return ()

    async def accept(self) -> None:
        """Does what the dialog is for. A FamiliarError is shown, and keeps it open."""

    def has_changes(self) -> bool:
        return False

    @on(events.Resize)
    def _lay_out_only_once(self, resize: events.Resize) -> None:
        """On opening, Textual would lay out and paint it again, and the screen behind it."""
        if resize.size == self.outer_size:
            resize.prevent_default()

    def on_screen_suspend(self) -> None:
        self.set_class(self in self.app.screen_stack, "covered")

    def on_screen_resume(self) -> None:
        self.remove_class("covered")

    def on_button_pressed(self, pressed: Button.Pressed) -> None:
        if pressed.button.id == "accept":
            self.submit()
        else:
            self.action_cancel()

    def on_input_submitted(self) -> None:
        self.submit()

    def submit(self) -> None:
        """In the app's loop, as a key's action is, which leaves the dialog free to paint."""
        self.app.call_later(self.action_accept)

    async def action_accept(self) -> None:
        if not self.is_active:
            return
        with if_slow(partial(self._outcome.show, "Working…")):
            failure = await failure_of(self.accept)
        self._outcome.show(failure, BAD)
        if not failure and self.is_active:
            self.dismiss()

    def action_cancel(self) -> None:
        if self.has_changes() and not self._warned_of_loss:
            self._warned_of_loss = True
            self._outcome.show("Not saved. Press esc again to discard your changes.", WARY)
        else:
            self.dismiss()


class Confirm(Dialog):
    ACCEPT = "Yes  y"
    VARIANT = "error"
    BINDINGS = [Binding("y", "accept"), Binding("n", "cancel")]

    def __init__(self, title: str, consequence: str, act: Work) -> None:
        super().__init__(title)
        self._consequence = consequence
        self._act = act

    def body(self) -> Iterable[Widget]:
        yield Static(plain(self._consequence))

    async def accept(self) -> None:
        await self._act()


class TextEditor(Dialog):
    DEFAULT_CSS = "TextEditor #frame { max-width: 110; TextArea { height: 52vh; } }"

    def __init__(
        self, title: str, hint: str, text: str, save: Callable[[str], Awaitable[object]]
    ) -> None:
        super().__init__(title)
        self._hint = hint
        self._before = printable(text)
        self._text = Editor(self._before)
        self._save = save

    def body(self) -> Iterable[Widget]:
        yield Static(plain(self._hint), classes="hint")
        yield self._text

    def on_mount(self) -> None:
        """One line is there to be mended or added to. More are read from the top."""
        if self._text.document.line_count == 1:
            self._text.move_cursor(self._text.document.end)

    def has_changes(self) -> bool:
        return self._text.text != self._before

    async def accept(self) -> None:
        if self.has_changes():
            await self._save(self._text.text)
