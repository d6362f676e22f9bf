"""The top of the panel: how things stand, and what is wrong."""

from textual.content import Content
from textual.widget import Widget

from familiar_engine.domain.calls import Call, Slot
from familiar_engine.domain.chat import CONSOLE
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
from familiar_engine.rhythm.spend import NEARLY
from familiar_tui.widgets.lines import wrapped
from familiar_tui.widgets.text import BAD, GOOD, MUTED, WARY, Line, Outcome, keyed, one_line, plain
from familiar_tui.widgets.troubles import model_trouble, troubles_of, voice_troubles, why_no_model
from familiar_tui.widgets.view import View
from familiar_tui.wording import dollars, duration

_TROUBLE_MARK = plain("! ", f"b {BAD}")
_LINK_STYLES = {Link.OFF: MUTED, Link.CONNECTING: WARY, Link.CONNECTED: GOOD, Link.FAILED: BAD}


class StatusBar(View):
    DEFAULT_CSS = """
    StatusBar {
        height: auto;
        #standing { background: $panel; link-style: bold; link-color: $text-accent; }
        Outcome { padding: 0 1; background: $error 18%; }
    }
    """
    BLANK = True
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

    def __init__(self, engine: Engine, tabs: Widget) -> None:
        """Troubles appear below `tabs`, which so stay in their place."""
        self._standing = Line(id="standing")
        self._troubles = Outcome()
        super().__init__(engine, self._standing, tabs, self._troubles)
        self._last_reply_call: Call | None = None

    def tick(self) -> None:
        self.invalidate()  # For Discord's latency, and the spend as a day ends.

    def on_resize(self) -> None:
        self.invalidate()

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
        if sum(part.cell_length + 2 for part in parts) - 2 > self.size.width:
            parts[1] = self._discord(with_latency=False)
        is_roomy = sum(part.cell_length + 3 for part in parts) <= self.size.width
        self._standing.show(Content("   " if is_roomy else "  ").join(parts))
        self._troubles.show(self._banner())

    def troubles(self) -> list[str]:
        return troubles_of(self.engine, self._last_reply_call)

    def _banner(self) -> Content:
        """It leaves most of the screen to the pane."""
        troubles, most = self.troubles(), max(4, self.screen.size.height // 8)
        shown = ((_TROUBLE_MARK, plain(each[:1000])) for each in troubles[: most + 1])
        lines = wrapped(shown, self.size.width - 2)
        if len(lines) > most:
            rest = f"read all {len(troubles)}" if troubles[1:] else "read the rest"
            if not lines[most - 1].plain.startswith(_TROUBLE_MARK.plain):  # It ends in mid-trouble.
                lines[most - 2] = lines[most - 2].rstrip()[: self.size.width - 3] + "…"
            lines[most - 1 :] = [plain("  Press ") + keyed("!", f"to {rest}", "screen.troubles")]
        return Content("\n").join(lines)

    def _discord(self, *, with_latency: bool = True) -> Content:
        discord = self.engine.discord
        link = discord.status.link
        latency = duration(discord.latency_ms).strip("–") if with_latency else ""
        detail = latency if link is Link.CONNECTED else link.value
        return Content.assemble(("● ", _LINK_STYLES[link]), "Discord ", (detail, MUTED)).rstrip()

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
        if why_no_model(self.engine):
            return Content.assemble(("● ", BAD), "no model")
        call = self._last_reply_call
        on_fallback = call and call.model != target.model.spelling and self._is_fallback(call)
        note = " stands in" if target.missing_key else " on fallback" if on_fallback else ""
        style = BAD if model_trouble(self.engine, call) else WARY if note else GOOD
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
