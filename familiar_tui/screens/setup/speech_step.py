"""Keys and models for calls."""

from operator import attrgetter

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Label, Static

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.engine import Engine
from familiar_engine.providers.embedded.download import download_speech
from familiar_engine.providers.embedded.speech_catalog import SpeechModel
from familiar_engine.providers.speech.choice import embedded_speech_models, recogniser_of, voice_of
from familiar_tui.screens.setup.step import Step
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import GOOD, MUTED, WARY, one_line, plain
from familiar_tui.wording import size

_VARIABLES = {
    "DEEPGRAM_API_KEY": "Deepgram key",
    "AZURE_SPEECH_KEY": "Azure key",
    "AZURE_SPEECH_REGION": "Azure region",
    "CARTESIA_API_KEY": "Cartesia key",
    "GEMINI_API_KEY": "Gemini key",
}
_JOBS = {"recogniser": "hears", "voice": "speaks", "turn": "judges pauses"}


class SpeechStep(Step):
    DEFAULT_CSS = """
    SpeechStep {
        & > Rows { height: 5; margin-top: 0; }
        & > Horizontal { height: 1; margin-top: 0; }
        Label { width: 14; }
        Input { width: 1fr; background: $background; }
        Input:focus { background: $panel; }
    }
    """
    TITLE = "Speech"

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        columns = [Column(), Column(width=13), Column(width=7, align="right")]
        self._models: Rows[SpeechModel] = Rows(columns, _cells, attrgetter("kind"))
        self._keys = {
            name: Input(password=name.endswith("KEY"), compact=True) for name in _VARIABLES
        }

    @staticmethod
    def is_done(engine: Engine) -> bool:
        choices = (of(engine.profile, engine.files.secrets) for of in (recogniser_of, voice_of))
        return not any(each.why_unavailable for each in choices)

    def compose(self) -> ComposeResult:
        yield Static(
            "These need no account, and stand in when a provider fails. Enter fetches one."
        )
        yield self._models
        yield Static("Or paste keys, and press enter. Deepgram hears; the others speak.")
        for name, box in self._keys.items():
            yield Horizontal(Label(_VARIABLES[name]), box)
        yield self.bar
        yield self.outcome

    async def paint(self) -> None:
        secrets = self.engine.files.secrets
        self._models.show(embedded_speech_models(self.engine.profile, secrets))
        for name, box in self._keys.items():
            box.placeholder = "saved" if secrets.get(name) else "–"

    def on_rows_chosen(self) -> None:
        async def fetch() -> None:
            if model := self._models.current:
                await download_speech(model, self.show_progress)
                self.outcome.show(f"{model.title} is ready.", GOOD)
                await self.repaint()

        self.begin("Starting. It is safe to leave or quit.", fetch)

    def on_input_submitted(self) -> None:
        async def save() -> None:
            for name, box in filled.items():
                try:
                    await self.engine.onboarding.save_secret(name, _tidied(name, box.value))
                except FamiliarError as error:
                    box.focus()
                    raise FamiliarError(f"{_VARIABLES[name]}: {error}") from error
                box.clear()
            await self.repaint()
            self._say_what_is_next()

        if filled := {name: box for name, box in self._keys.items() if box.value.strip()}:
            self.begin("Saving…", save)
        else:
            self.outcome.show("Paste a key first.", WARY)

    def _say_what_is_next(self) -> None:
        get = self.engine.files.secrets.get
        if get("AZURE_SPEECH_KEY") and not get("AZURE_SPEECH_REGION", "AZURE_SPEECH_ENDPOINT"):
            self.outcome.show("Saved. Azure also needs its region, such as westeurope.", WARY)
            self._keys["AZURE_SPEECH_REGION"].focus()
        else:
            self.outcome.show("Saved. The Voice pane chooses who speaks, and previews it.", GOOD)


def _tidied(name: str, value: str) -> str:
    """Azure's portal shows "East US" for the region eastus."""
    return value.replace(" ", "").lower() if name == "AZURE_SPEECH_REGION" else value


def _cells(model: SpeechModel) -> list[Content]:
    missing = size(model.download_bytes) if model.download_bytes else ""
    return [
        one_line(model.title.replace(" voice ", " ")),  # The next column says that it speaks.
        plain(_JOBS[model.kind], MUTED),
        plain("on disk", GOOD) if model.path else plain(missing),
    ]
