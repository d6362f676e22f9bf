"""The top of the panel: how things stand, and what is wrong."""

from datetime import datetime

from textual.content import Content
from textual.widgets import Static

from familiar_engine.domain.calls import Call, Slot
from familiar_engine.domain.chat import CONSOLE
from familiar_engine.domain.errors import FileError
from familiar_engine.domain.events import (
    CallFinished,
    CastChanged,
    Event,
    FilesChanged,
    Link,
    LinkChanged,
    PlacesChanged,
    RhythmChanged,
    SpeechUsed,
    TwitchChanged,
    UpkeepChanged,
    VoiceChanged,
)
from familiar_engine.engine import Engine
from familiar_engine.providers.embedded_servers import why_unavailable
from familiar_engine.rhythm.spend import NEARLY
from familiar_engine.rhythm.times import midnight
from familiar_tui.widgets.text import BAD, GOOD, MUTED, WARY, one_line, plain
from familiar_tui.widgets.view import View
from familiar_tui.wording import dollars, duration

_MOST_TROUBLES_SHOWN = 2
_LINK_STYLES = {Link.OFF: MUTED, Link.CONNECTING: WARY, Link.CONNECTED: GOOD, Link.FAILED: BAD}


class StatusBar(View):
    DEFAULT_CSS = """
    StatusBar {
        height: auto;
        #standing { height: 1; background: $panel; text-wrap: nowrap; text-overflow: ellipsis;
                    link-style: bold; link-color: $text-accent; }
        #troubles { display: none; max-height: 5; padding: 0 1; background: $error 18%; }
    }
    """
    WATCHES = (
        CallFinished,
        CastChanged,
        FilesChanged,
        LinkChanged,
        PlacesChanged,
        RhythmChanged,
        SpeechUsed,
        TwitchChanged,
        UpkeepChanged,
        VoiceChanged,
    )
    PAUSE_S = 0.25

    def __init__(self, engine: Engine) -> None:
        self._standing = Static(id="standing")
        self._troubles = Static(id="troubles")
        super().__init__(engine, self._standing, self._troubles)
        self._last_reply_call: Call | None = None

    def on_mount(self) -> None:
        self.set_interval(10, self.invalidate)  # Latency and the date change with no event.

    def hear(self, event: Event) -> None:
        if isinstance(event, CallFinished) and event.call.slot is Slot.MAIN_PROSE:
            self._last_reply_call = event.call
        super().hear(event)

    async def paint(self) -> None:
        name = one_line(self.engine.name).truncate(20, ellipsis=True)
        parts = [
            plain(" ") + name.stylize("@click=screen.switch") + plain(" ▾", MUTED),
            self._discord(),
            *self._voice(),
            self._model(),
            *self._waiting(),
            self._spend(),
            *self._sleep(),
        ]
        is_roomy = sum(part.cell_length + 3 for part in parts) <= self.size.width
        self._standing.update(Content("   " if is_roomy else "  ").join(parts), layout=False)
        troubles = self.troubles()
        if len(troubles) > _MOST_TROUBLES_SHOWN:
            troubles[1:] = [f"and {len(troubles) - 1} more: the Log pane lists them"]
        self._troubles.display = bool(troubles)
        if (text := plain("\n".join(troubles))) != self._troubles.content:
            self._troubles.update(text)

    def troubles(self) -> list[str]:
        problems = (*self.engine.files.problems, *self.engine.cast.problems)
        found = [*self.engine.upkeep.troubles, *map(self._located, problems)]
        if trouble := self.engine.discord.status.trouble:
            found.append(f"{trouble} Then reconnect in set-up (^t).")
        if trouble := self.engine.twitch.connection.trouble:
            found.append(trouble)
        if trouble := self._model_trouble():
            found.append(trouble)
        if self.engine.rhythm.spend.is_capped:
            found.append("The spend cap is reached, so messages wait. Raise it in Rhythm (8, c).")
        return found + (voice_troubles(self.engine) if self.engine.calls.call else [])

    def _located(self, problem: FileError) -> str:
        folder = self.engine.files.folder.path
        inside = problem.path.is_relative_to(folder)
        path = problem.path.relative_to(folder) if inside else problem.path
        return str(FileError(path, problem.where, problem.fix))

    def _model_trouble(self) -> str:
        target = self.engine.models.targets(Slot.MAIN_PROSE)[0]
        if reason := why_unavailable(target):
            return f"No model can answer: {reason}. Choose one in set-up (^t)."
        call = self._last_reply_call
        if call and call.failure and call.model == target.model.spelling:
            return f"{target.model.short}: {call.failure}"
        return ""

    def _discord(self) -> Content:
        discord = self.engine.discord
        link = discord.status.link
        detail = duration(discord.latency_ms) if link is Link.CONNECTED else link.value
        return Content.assemble(("● ", _LINK_STYLES[link]), "Discord ", (detail.strip("–"), MUTED))

    def _voice(self) -> list[Content]:
        calls = self.engine.calls
        if not calls.line:
            return []
        is_sound = calls.line.started.is_set() and not voice_troubles(self.engine)
        where = "microphone" if calls.line.place == CONSOLE else calls.line.place.label
        name = one_line(where).truncate(14, ellipsis=True)
        return [Content.assemble(("● ", GOOD if is_sound else WARY), name)]

    def _model(self) -> Content:
        target = self.engine.models.targets(Slot.MAIN_PROSE)[0]
        if why_unavailable(target):
            return Content.assemble(("● ", BAD), "no model")
        call = self._last_reply_call
        on_fallback = call and call.model != target.model.spelling and self._is_fallback(call)
        note = " stands in" if target.missing_key else " on fallback" if on_fallback else ""
        style = BAD if self._model_trouble() else WARY if note else GOOD
        name = one_line(target.model.short).truncate(24, ellipsis=True)
        return Content.assemble(("● ", style), name, (note, WARY))

    def _is_fallback(self, call: Call) -> bool:
        return call.model == self.engine.settings.llm.main_prose.fallback_model

    def _waiting(self) -> list[Content]:
        count = len(self.engine.history.places.knocks)
        return [plain(f"{count} waiting", WARY)] if count else []

    def _spend(self) -> Content:
        cost, cap = self.engine.rhythm.spend.cost, self.engine.settings.spend.cap
        note = f" of {dollars(cap).removesuffix('.00')}" if cap else " spent"
        note += f", {cost.unpriced} unpriced" if cost.unpriced else ""
        return Content.assemble((dollars(cost.usd), spend_style(self.engine)), (note, MUTED))

    def _sleep(self) -> list[Content]:
        if self.engine.rhythm.sleep.is_asleep:
            return [plain("asleep", "$text-secondary")]
        return [plain("awake", MUTED)] if self.engine.settings.sleep.enabled else []


def spend_style(engine: Engine) -> str:
    share = engine.rhythm.spend.share
    return BAD if share >= 1 else WARY if share >= NEARLY else ""


def voice_troubles(engine: Engine) -> list[str]:
    health = engine.discord.calls.health
    line = engine.calls.line
    is_unwell = health and health.trouble and line and line.started.is_set()
    return [*engine.calls.troubles, *([health.trouble] if health and is_unwell else [])]


def start_of_today(engine: Engine) -> datetime:
    return midnight(engine.clock.now(), engine.settings.zone)
