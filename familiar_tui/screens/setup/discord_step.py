"""Connecting a Discord bot."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Button, Checkbox, Input, Static

from familiar_engine.config.secrets import discord_token_names
from familiar_engine.domain.events import FilesChanged, Link, LinkChanged, PlacesChanged
from familiar_engine.domain.text import counted
from familiar_engine.engine import Engine
from familiar_tui.screens.setup.step import Step
from familiar_tui.widgets.attempts import copy
from familiar_tui.widgets.text import BAD, GOOD, MUTED, Outcome, hyperlink

_INSTRUCTIONS = """\
1. At [u]discord.com/developers/applications[/],
   make an application and open [b]Bot[/].
2. Turn on [b]Message Content Intent[/], and no other.
3. Press [b]Reset Token[/], paste it here, press enter."""
_INVITE = "Invite it with this link, then subscribe in Channels (2):"
_SUBSCRIBE = "Subscribe in Channels (2). This link invites it to another:"


class Tick(Checkbox):
    """Textual's own shows a dim cross when it is off, which reads as on."""

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]  # noqa: N802
        return "✓" if self.value else " "


class DiscordStep(Step):
    DEFAULT_CSS = """
    DiscordStep {
        & > Checkbox, & > #invite { margin-top: 0; }
        Checkbox { background: $background; }
    }
    """
    TITLE = "Discord"
    WATCHES = (FilesChanged, LinkChanged, PlacesChanged)

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._token = Input(password=True, compact=True)
        self._own = Tick("For this familiar only", compact=True)
        self._invite = Outcome(id="invite")
        self._copy = Button("Copy link", id="copy", compact=True)
        self._reconnect = Button("Reconnect", id="reconnect", compact=True)

    @staticmethod
    def is_done(engine: Engine) -> bool:
        return engine.discord.status.link is Link.CONNECTED

    def compose(self) -> ComposeResult:
        yield Static(_INSTRUCTIONS)
        yield self._token
        yield self._own
        yield self.outcome
        yield self._invite
        yield Horizontal(self._copy, self._reconnect, classes="buttons")

    async def paint(self) -> None:
        discord = self.engine.discord
        own_name, _ = discord_token_names(self.engine.files.folder.id)
        if self.engine.files.secrets.get(own_name):
            self._own.value = self._own.disabled = True
        self._token.placeholder = (
            "A token is saved: enter reconnects" if discord.token else "The bot's token"
        )
        self._reconnect.display = bool(discord.token)
        self._copy.display = bool(discord.invite_link)
        self._invite.show(hyperlink(discord.invite_link))
        if discord.status.trouble:
            self.outcome.show(discord.status.trouble, BAD)
        elif discord.status.link is Link.CONNECTED:
            where = counted(discord.server_count, "server")
            advice = _SUBSCRIBE if discord.server_count else _INVITE
            self.outcome.show(f"Connected as {discord.account_name}, in {where}. {advice}", GOOD)
        else:
            self.outcome.show("Connecting…" if discord.token else "", MUTED)

    def on_input_submitted(self) -> None:
        async def use() -> None:
            before = self.engine.discord.token
            if self._token.value or not before:
                await self.engine.onboarding.use_discord_token(
                    self._token.value, shared=not self._own.value
                )
                self._token.clear()
            if self.engine.discord.token == before:
                self.engine.discord.reconnect()

        self.begin("Connecting…", use)

    def on_button_pressed(self, pressed: Button.Pressed) -> None:
        if pressed.button is self._reconnect:
            self.engine.discord.reconnect()
        else:
            copy(self, self.engine.discord.invite_link)
