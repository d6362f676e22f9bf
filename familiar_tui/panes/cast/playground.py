"""A trial message, and what each line of a sheet does with it."""

from dataclasses import dataclass, replace

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from familiar_engine.cast.entity import Entity
from familiar_engine.conversation.cast.trial import Trial, Tried, try_sheet
from familiar_engine.domain.chat import Place
from familiar_engine.engine import Engine
from familiar_engine.facts import Fate, Step
from familiar_tui.panes.places import choose_place, places_with_conversation
from familiar_tui.screens.ask import Ask
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.stack import Stack
from familiar_tui.widgets.text import BAD, GOOD, MUTED, WARY, Line, entitle, keyed, one_line, plain

_COLUMNS = (Column(width=3, align="right"), Column(width=11), Column())
_FATES = {
    Fate.SHOWN: ("model sees", GOOD),
    Fate.APPLIED: ("fires", "$text-primary"),
    Fate.MISTYPED: ("mistyped", BAD),
    Fate.FAILED: ("fails", BAD),
}


class Playground(Vertical):
    DEFAULT_CSS = """
    Playground {
        Stack { height: 2; padding: 0 1; }
        Rows { height: 1fr; }
    }
    """

    @dataclass
    class Changed(Message):
        """The trial is not what it was."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(id="playground", classes="box")
        self.border_title = "Playground"
        self.message = Input(
            placeholder="t to try a message; @Name is a mention",
            compact=True,
            max_length=2000,
            classes="bare",
        )
        self.steps: Rows[Step] = Rows(_COLUMNS, _cells, lambda step: step.line, classes="")
        self._engine = engine
        self._trial = Trial()
        self._verdict = Line()

    def compose(self) -> ComposeResult:
        yield Stack(self.message, self._verdict)
        yield self.steps

    async def show(self, entity: Entity) -> None:
        engine, trial = self._engine, replace(self._trial, text=self.message.value)
        tried = await try_sheet(engine.mind.parts, engine.cast, entity, trial)
        answers, reason = tried.decision
        verdict = plain("Answers" if answers else "Stays quiet", f"b {GOOD if answers else WARY}")
        self._verdict.show(verdict + one_line(f": {reason}"))
        self.steps.show(_steps(tried))
        entitle(self, note=self._choices())

    def on_input_changed(self, changed: Input.Changed) -> None:
        changed.stop()
        self.post_message(self.Changed())

    def on_input_submitted(self) -> None:
        self.steps.focus()

    def ask_author(self) -> None:
        async def take(name: str) -> None:
            await self._set(replace(self._trial, author=name or Trial().author))

        hint = "Permission lists take this for an account's username."
        self.app.push_screen(Ask("Try it as", hint, self._trial.author, take))

    def ask_place(self) -> None:
        async def take(place: Place) -> None:
            await self._set(replace(self._trial, place=place))

        known = self._engine.history.places.known
        places = [each for each in places_with_conversation(self._engine) if each.id in known]
        hint = "The trial follows that place's history, with the facts that tools wrote there."
        self.app.push_screen(choose_place("Try it in", places, take, hint, self._trial.place))

    async def toggle_nsfw(self) -> None:
        await self._set(replace(self._trial, is_nsfw=not self._trial.is_nsfw))

    async def _set(self, trial: Trial) -> None:
        self._trial = trial
        self.post_message(self.Changed())

    def _choices(self) -> Content:
        trial = self._trial
        return Content("  ").join(
            keyed(key, text, f"screen.in_pane({action!r})")
            for key, action, text in (
                ("a", "try_as", f"as {trial.author}"),
                ("i", "try_in", f"in {trial.place.label}"),
                ("w", "try_nsfw", "NSFW" if trial.is_nsfw else "not NSFW"),
            )
        )


def _steps(tried: Tried) -> list[Step]:
    steps = [step for step in tried.outcome.trace if step.fate is not Fate.COMMENT]
    return steps + [
        Step(0, "", Fate.SHOWN, f"{entity.name}: {fact}")
        for entity, facts in tried.references
        for fact in facts
    ]


def _cells(step: Step) -> list[Content]:
    fate, style = _FATES.get(step.fate, (step.fate.value, MUTED))
    if step.fate is Fate.SHOWN:
        told = one_line(step.detail)
    elif style == BAD:
        told = one_line(step.detail or step.text)
    else:
        told = one_line(step.text, MUTED if style == MUTED else "")
        told += one_line(step.detail and f"· {step.detail}", f"i {MUTED}").pad_left(1)
    return [plain(step.line or "", MUTED), plain(fate, style), told]
