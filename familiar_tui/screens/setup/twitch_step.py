"""Following a Twitch stream."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Button, Input, Static

from familiar_engine.domain.chat import CONSOLE, PlaceKind
from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.events import FilesChanged, Link, PlacesChanged, TwitchChanged
from familiar_engine.engine import Engine
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.settings_form import SettingsForm
from familiar_tui.screens.setup.step import Step
from familiar_tui.widgets.text import BAD, GOOD, MUTED, WARY, Outcome

_REGISTER = (
    "1. At [u]dev.twitch.tv/console[/], register an app that redirects to "
    "[b]http://localhost[/]. Paste its client id."
)
_CONSENT = (
    "2. Open the link as the streamer, and agree. You land on a page that fails: paste its address."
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
        self._token = Input(password=True, compact=True)
        self._link = Outcome(id="consent-link")
        self._chosen = Outcome(id="chosen")
        self._switch = Button(id="switch", compact=True)
        self._copy = Button("Copy link", id="copy", compact=True)

    def compose(self) -> ComposeResult:
        yield Static(_REGISTER)
        yield self._client_id
        yield Static(_CONSENT)
        yield self._link
        yield self._token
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
        self._client_id.placeholder = "An id is saved" if twitch.consent_link else "The client id"
        self._token.placeholder = (
            "A token is saved: enter reconnects" if connection.token else "The address, or a token"
        )
        self._link.show("" if link is Link.CONNECTED else twitch.consent_link, "u $text-secondary")
        self._copy.display = bool(twitch.consent_link)
        self._switch.label = "Connect" if link is Link.OFF else "Disconnect"
        where = place.label if place else "no channel"
        self._chosen.show(f"To {where}: {twitch.events_in_words}.", MUTED)
        if link is Link.CONNECTED:
            following = f"Following {connection.status.account}. {connection.trouble}"
            self.outcome.show(following, WARY if connection.trouble else GOOD)
        elif connection.trouble:
            self.outcome.show(connection.trouble, BAD)
        else:
            self.outcome.show("Not connected." if link is Link.OFF else "Connecting…", MUTED)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        twitch, box = self._twitch, submitted.input

        async def use() -> None:
            if box is self._client_id:
                # It is shown in the link, so another service's token must not pass for one.
                if not box.value.strip().isalnum():
                    raise FamiliarError("A client id is letters and digits alone.")
                await twitch.use_client_id(box.value)
                self._token.focus()
            elif box.value or not twitch.connection.token:
                await twitch.use_token(box.value)
            else:
                await twitch.connect()
            box.clear()
            await self.repaint()

        self.begin("", use)

    def on_button_pressed(self, pressed: Button.Pressed) -> None:
        twitch = self._twitch
        match pressed.button.id:
            case "switch":
                is_on = self.engine.settings.twitch.enabled
                self.begin("", twitch.disconnect if is_on else twitch.connect)
            case "channel":
                self.app.push_screen(self._channel_choice())
            case "events":
                self.app.push_screen(SettingsForm(self.engine, "Twitch's events", "twitch."))
            case "copy":
                self.app.copy_to_clipboard(twitch.consent_link)
                self.notify("Copied, if your terminal allows it.")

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
