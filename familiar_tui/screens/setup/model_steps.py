"""The three ways to get a model."""

from operator import attrgetter

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Input, Static

from familiar_engine.config.model_names import EMBEDDED, OPENROUTER, ModelName
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.engine import Engine
from familiar_engine.providers.embedded.catalog import OFFERS, Offer, model_file
from familiar_tui.screens.setup.step import Step
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import GOOD, one_line, plain
from familiar_tui.widgets.troubles import why_no_model
from familiar_tui.wording import size


class OpenRouterStep(Step):
    TITLE = "OpenRouter key"

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._key = Input(password=True, compact=True)

    @staticmethod
    def is_done(engine: Engine) -> bool:
        return _answering(engine).provider == OPENROUTER

    def compose(self) -> ComposeResult:
        yield Static(
            "The best replies, from hosted models that you pay for by use. Conversations are sent "
            "to OpenRouter.\n\n"
            "Make a key at [u]openrouter.ai/keys[/], paste it here and press enter."
        )
        yield self._key
        yield Static(
            "It goes in .env, which only you can read, and is not shown again.", classes="hint"
        )
        yield self.outcome

    async def paint(self) -> None:
        saved = self.engine.files.secrets.get("OPENROUTER_API_KEY")
        self._key.placeholder = "A key is saved: enter uses it" if saved else "sk-or-…"

    def on_input_submitted(self) -> None:
        async def use() -> None:
            await self.engine.onboarding.use_openrouter(self._key.value)
            self._key.clear()
            self.invalidate()
            self.model_chosen()

        self.begin("Checking the key…", use)


class ServerStep(Step):
    DEFAULT_CSS = "ServerStep Rows { display: none; height: auto; max-height: 8; }"
    TITLE = "Local server"

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._address = Input("localhost:11434", compact=True)
        self._listed_at = ""
        self._models: Rows[str] = Rows(
            [Column()], lambda name: [one_line(name)], str, title="Pick a model"
        )

    @staticmethod
    def is_done(engine: Engine) -> bool:
        return bool(_answering(engine).url)

    def compose(self) -> ComposeResult:
        yield Static(
            "Ollama, LM Studio, llama.cpp or any other OpenAI-style server. "
            "Give its address and press enter to list its models."
        )
        yield self._address
        yield self._models
        yield self.outcome

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        async def look() -> None:
            self._models.display = False
            if not (names := await self.engine.onboarding.models_at(submitted.value)):
                raise FamiliarError(
                    "That server has no models. For Ollama, run `ollama pull` first."
                )
            self._listed_at = submitted.value
            self._models.display = True
            self._models.show(names)
            self._models.focus()
            self.outcome.show("")

        self.begin("Asking the server…", look)

    def on_rows_chosen(self) -> None:
        async def use() -> None:
            await self.engine.onboarding.use_server(self._listed_at, str(self._models.current))
            self.model_chosen()

        self.begin("Saving…", use)


class EmbeddedStep(Step):
    DEFAULT_CSS = "EmbeddedStep Rows { height: 5; }"
    TITLE = "Embedded model"

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        columns = [
            Column("Model"),
            Column("Download", width=8, align="right"),
            Column("Memory", width=7, align="right"),
        ]
        self._offers: Rows[Offer] = Rows(columns, _offer_cells, attrgetter("name"))
        self._offers.show(OFFERS)

    @staticmethod
    def is_done(engine: Engine) -> bool:
        return _answering(engine).provider == EMBEDDED and not why_no_model(engine)

    def compose(self) -> ComposeResult:
        yield Static(
            "No account, and no word leaves this machine. These are small English models: "
            "the first talks better, the second is light and quick. Enter fetches one."
        )
        yield self._offers
        yield self.bar
        yield self.outcome

    def on_rows_chosen(self) -> None:
        if not (offer := self._offers.current):
            return

        async def use() -> None:
            await self.engine.onboarding.use_embedded(offer.name, self.show_progress)
            self._offers.refresh()
            self.model_chosen()

        self.begin("Starting. It is safe to leave or quit.", use)


def _answering(engine: Engine) -> ModelName:
    return engine.models.targets(Slot.MAIN_PROSE)[0].model


def _offer_cells(offer: Offer) -> list[Content]:
    download = (
        plain("on disk", GOOD) if model_file(offer.name) else plain(size(offer.download_bytes))
    )
    return [plain(offer.title), download, plain(size(offer.memory_bytes))]
