"""Each slot's model, with what its calls took and cost."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from familiar_engine.config.model_names import ModelName
from familiar_engine.config.model_settings import LlmSettings
from familiar_engine.domain.calls import Call, Slot
from familiar_engine.domain.events import CallFinished, FilesChanged
from familiar_engine.engine import Engine
from familiar_engine.providers.embedded_servers import why_unavailable
from familiar_engine.rhythm.times import midnight
from familiar_engine.store.calls import Totals
from familiar_tui.panes.pane import Pane
from familiar_tui.screens.settings_form import SettingsForm
from familiar_tui.widgets.attempts import failure_of
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import BAD, GOOD, MUTED, WARY, Outcome, entitle, one_line, plain
from familiar_tui.wording import dollars, duration

_CALLS_SHOWN = 200
_NARROW = 100
_SLOT_COLUMNS = (
    Column("Slot", width=21),
    Column("Model", share=3, most=56),
    Column("Fallback", share=2, most=44, needs=110),
    Column("Temp", width=4, align="right", needs=90),
    Column("Calls", width=5, align="right"),
    Column("1st word", width=8, align="right"),
    Column("Cost", width=8, align="right"),
)
_CALL_COLUMNS = (
    Column("Time", width=8),
    Column("Slot", width=21, needs=110),
    Column("Model", most=32),
    Column("1st word", width=8, align="right"),
    Column("In all", width=7, align="right", needs=90),
    Column("Tokens", width=11, align="right"),
    Column("Cost", width=8, align="right"),
    Column("Result"),
)


class ModelsPane(Pane):
    DEFAULT_CSS = """
    ModelsPane {
        #calls { height: 1fr; }
        Outcome { padding: 0 2; max-height: 4; }
    }
    """
    TITLE = "Models"
    WATCHES = (CallFinished, FilesChanged)
    PAUSE_S = 0.25
    BINDINGS = [
        Binding("e", "edit", "edit", tooltip="Edit the slot"),
        Binding("t", "test", "test", tooltip="Test the slot with one short call"),
        Binding("comma", "screen.settings", "settings"),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._totals: dict[Slot, Totals] = {}
        self._slots: Rows[Slot] = Rows(
            _SLOT_COLUMNS, self._slot_cells, str, title="Slots, today", id="slots"
        )
        self._slots.styles.height = len(Slot) + 3
        self._calls: Rows[Call] = Rows(
            _CALL_COLUMNS,
            self._call_cells,
            lambda call: call,
            title="Latest calls",
            empty="None yet. Press t to test the slot above.",
            id="calls",
        )
        self._outcome = Outcome()

    def compose(self) -> ComposeResult:
        yield self._slots
        yield self._outcome
        yield self._calls

    async def paint(self) -> None:
        calls = self.engine.history.calls
        self._totals = await calls.totals(
            midnight(self.engine.clock.now(), self.engine.settings.zone)
        )
        self._slots.show(list(Slot))
        latest = await calls.latest(_CALLS_SHOWN)
        self._calls.show(latest, at=None if self._calls.has_focus or not latest else latest[0])
        self._describe()

    def on_rows_moved(self, moved: Rows.Moved) -> None:
        self._describe()
        call = self._calls.current if moved.rows is self._calls else None
        self._outcome.show(call.failure if call else "", BAD)

    def on_rows_chosen(self, chosen: Rows.Chosen) -> None:
        if chosen.rows is self._slots:
            self.action_edit()
        else:
            self.on_rows_moved(Rows.Moved(chosen.rows))

    def action_edit(self) -> None:
        self.app.push_screen(SettingsForm(self.engine, self._slot, f"llm.{self._slot}."))

    def action_test(self) -> None:
        self.run_worker(self._test(self._slot), group="test", exclusive=True)

    @property
    def _slot(self) -> Slot:
        return self._slots.current or Slot.MAIN_PROSE

    async def _test(self, slot: Slot) -> None:
        async def call() -> None:
            answer = await self.engine.models.test(slot)
            self._outcome.show(
                f"{slot} answered in {duration(answer.call.total_ms)}: {answer.text}", GOOD
            )

        self._outcome.show(f"Testing {slot}…")
        if failure := await failure_of(call):
            self._outcome.show(f"{slot} failed: {failure}", BAD)

    def _describe(self) -> None:
        """What the two cursors are on, since a narrow table leaves some of it out."""
        purpose = LlmSettings.model_fields[self._slot].description
        target = self.engine.models.targets(self._slot)[0]
        if reason := why_unavailable(target):
            purpose = f"{reason[0].upper()}{reason[1:]}."
        elif target.missing_key:
            purpose = f"With no {target.missing_key}, the embedded model stands in."
        entitle(self._slots, note=one_line(purpose))
        call = self._calls.current
        entitle(self._calls, note=one_line(f"{call.slot} · {call.model}" if call else ""))

    def _slot_cells(self, slot: Slot) -> list[Content]:
        settings = self.engine.settings.llm.slot(slot)
        target = self.engine.models.targets(slot)[0]
        totals = self._totals.get(slot, Totals())
        cost = "unpriced" if totals.unpriced and not totals.cost_usd else dollars(totals.cost_usd)
        return [
            plain(slot, "b" if slot is Slot.MAIN_PROSE else ""),
            one_line(f"↪ {target.model.short}", BAD if why_unavailable(target) else WARY)
            if target.missing_key
            else _model(settings.model, is_narrow=self.size.width < _NARROW),
            _model(settings.fallback_model) if settings.fallback_model else plain("–", MUTED),
            plain(f"{settings.temperature:g}"),
            plain(totals.calls, "" if totals.calls else MUTED),
            plain(duration(totals.mean_first_token_ms), "" if totals.calls else MUTED),
            plain(cost, "" if totals.calls else MUTED),
        ]

    def _call_cells(self, call: Call) -> list[Content]:
        usage = call.usage
        tokens = (
            f"{usage.prompt_tokens} → {usage.completion_tokens}" if usage.prompt_tokens else "–"
        )
        unknown = "–" if call.first_token_ms is None else "unpriced"
        return [
            plain(f"{call.started_at.astimezone(self.engine.settings.zone):%H:%M:%S}", MUTED),
            plain(call.slot),
            one_line(ModelName.parse(call.model).short),
            plain(duration(call.first_token_ms)),
            plain(duration(call.total_ms)),
            plain(tokens),
            plain(unknown if usage.cost_usd is None else dollars(usage.cost_usd)),
            one_line(call.failure, BAD) if call.failure else plain("ok", GOOD),
        ]


def _model(spelling: str, *, is_narrow: bool = False) -> Content:
    """An address goes last, where cutting it short loses least."""
    model = ModelName.parse(spelling)
    if not model.url:
        return one_line(model.short if is_narrow else spelling)
    return one_line(model.name) + plain(" ") + one_line(f"at {model.url}", MUTED)
