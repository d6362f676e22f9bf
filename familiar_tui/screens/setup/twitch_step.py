"""Following a Twitch stream."""

from collections.abc import Awaitable, Callable
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Button, Input, Static

from familiar_engine.domain.chat import CONSOLE, PlaceKind
from familiar_engine.domain.events import FilesChanged, Link, PlacesChanged, TwitchChanged
from familiar_engine.engine import Engine
from familiar_engine.platforms.twitch.tokens import ShowLink
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.settings_form import SettingsForm
from familiar_tui.screens.setup.step import Step
from familiar_tui.widgets.attempts import copy
from familiar_tui.widgets.text import BAD, GOOD, MUTED, WARY, Outcome, hyperlink

_REGISTER = (
    "At [u]dev.twitch.tv/console[/], register an app whose client type is [b]Public[/], and "
    "that redirects to [b]http://localhost[/]. Paste its client id."
)


class TwitchStep(Step):
    DEFAULT_CSS = """
    TwitchStep {
        & > Input, & > #consent-link, & > #chosen { margin-top: 0; }
        #switch { width: 12; }
    }
    """
    TITLE = "Twitch"
    WATCHES = (FilesChanged, PlacesChanged, TwitchChanged)

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._twitch = engine.twitch
        self._client_id = Input(compact=True)
        self._consent_link = ""
        self._link = Outcome(id="consent-link")
        self._chosen = Outcome(id="chosen")
        self._switch = Button(id="switch", compact=True)
        self._copy = Button("Copy link", id="copy", compact=True)

    @staticmethod
    def is_done(engine: Engine) -> bool:
        return engine.twitch.connection.status.link is Link.CONNECTED

    def compose(self) -> ComposeResult:
        yield Static(_REGISTER)
        yield self._client_id
        yield self._link
        yield self.outcome
        yield self._chosen
        yield Horizontal(
            self._switch,
            Button("Channel", id="channel", compact=True),
            Button("Events", id="events", compact=True),
            self._copy,
            classes="buttons",
        )

    async def paint(self) -> None:
        twitch, connection = self._twitch, self._twitch.connection
        link, place = connection.status.link, connection.place
        self._client_id.placeholder = (
            "An id is saved: enter signs in" if connection.tokens.client_id else "The client id"
        )
        self._link.show(hyperlink(self._consent_link))
        self._copy.display = bool(self._consent_link)
        self._switch.label = "Connect" if link is Link.OFF else "Disconnect"
        where = place.label if place else "no channel"
        self._chosen.show(f"To {where}: {twitch.events_in_words}.", MUTED)
        if self._consent_link:
            self.outcome.show("Open that link as the streamer, and agree. Leaving stops the wait.")
        elif link is Link.CONNECTED:
            following = f"Following {connection.status.account}. {connection.trouble}"
            self.outcome.show(following, WARY if connection.trouble else GOOD)
        elif connection.trouble:
            self.outcome.show(connection.trouble, BAD)
        else:
            self.outcome.show("Not connected." if link is Link.OFF else "Connecting…", MUTED)

    def on_input_submitted(self) -> None:
        async def sign_in() -> None:
            tokens = self._twitch.connection.tokens
            if self._client_id.value or not tokens.client_id:
                await tokens.use_client_id(self._client_id.value)
                self._client_id.clear()
            await self._with_link(self._twitch.sign_in)

        self.begin("", sign_in)

    async def _with_link(self, work: Callable[[ShowLink], Awaitable[None]]) -> None:
        try:
            await work(self._show_link)
        finally:
            self._consent_link, self._copy.display = "", False
            self._link.show("")
        await self.repaint()

    async def _show_link(self, link: str) -> None:
        self._consent_link = link
        await self.repaint()

    def on_button_pressed(self, pressed: Button.Pressed) -> None:
        twitch = self._twitch
        match pressed.button.id:
            case "switch":
                is_on = self.engine.settings.twitch.enabled
                connect = partial(self._with_link, twitch.connect)
                self.begin("", twitch.disconnect if is_on else connect)
            case "channel":
                self.app.push_screen(self._channel_choice())
            case "events":
                self.app.push_screen(SettingsForm(self.engine, "Twitch's events", "twitch."))
            case "copy":
                copy(self, self._consent_link)

    def _channel_choice(self) -> Choose:
        engine, now = self.engine, self._twitch.connection.place
        places = [CONSOLE] + [
            place
            for place in engine.places_in_sight().values()
            if engine.profile.subscriptions.covers(place) and place.kind is not PlaceKind.FORUM
        ]
        options = [Option(p.label, p.server_name, partial(self._twitch.send_to, p)) for p in places]
        hint = "Subscribe others in Channels."
        return Choose("Where the stream's events go", options, now.label if now else None, hint)
