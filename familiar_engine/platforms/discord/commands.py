"""Slash commands. Each answers its caller alone, and defers first: Discord allows 3 seconds."""

import io
import logging
from typing import Any

import discord
from discord import app_commands

from familiar_engine.config.profile import Profile
from familiar_engine.context.last_context import LastContext
from familiar_engine.conversation.channels import Channels
from familiar_engine.domain.chat import Caller, Mode, Place
from familiar_engine.domain.errors import FamiliarError, NotAllowedError
from familiar_engine.platforms.discord.translate import ServerChannel, caller_of, dm_with, place_of

log = logging.getLogger(__name__)

MODAL_TEXT_LIMIT = 4000


class Commands(app_commands.CommandTree[discord.Client]):
    def __init__(
        self, client: discord.Client, profile: Profile, channels: Channels, contexts: LastContext
    ) -> None:
        super().__init__(
            client,
            allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=True),
            allowed_installs=app_commands.AppInstallationType(guild=True),
        )
        self._profile = profile
        self._channels = channels
        self._contexts = contexts
        self.command(name="subscribe-text")(self._subscribe)
        self.command(name="unsubscribe-text")(self._unsubscribe)
        self.command(name="channel-backdrop")(self._backdrop)
        self.command(name="context")(self._context)
        for mode in Mode:
            self._add_mode_command(mode)

    async def sync_if_changed(self) -> None:
        """Discord limits how many commands may be created in a day."""
        ours = [_signature(command.to_dict(self)) for command in self.get_commands()]
        theirs = [_signature(dict(command.to_dict())) for command in await self.fetch_commands()]
        if sorted(ours) != sorted(theirs):
            await self.sync()

    async def on_error(
        self, interaction: discord.Interaction, error: app_commands.AppCommandError, /
    ) -> None:
        await _report(interaction, error.__cause__ or error)

    async def _subscribe(self, interaction: discord.Interaction) -> None:
        """Listen and answer in this channel"""
        await interaction.response.defer(ephemeral=True)
        if await self._channels.ask_to_subscribe(*_who_and_where(interaction)):
            await _tell(
                interaction, "Listening here. I answer when mentioned, named or replied to."
            )
        else:
            await _tell(interaction, "Asked. I will listen here once my operator accepts.")

    async def _unsubscribe(self, interaction: discord.Interaction) -> None:
        """Stop listening in this channel"""
        await interaction.response.defer(ephemeral=True)
        await self._channels.ask_to_unsubscribe(*_who_and_where(interaction))
        await _tell(interaction, "No longer listening here.")

    def _add_mode_command(self, mode: Mode) -> None:
        name = f"channel-{mode.replace('_', '-')}"

        @self.command(name=name, description=f"Answer in this channel with {mode.summary}")
        async def set_mode(interaction: discord.Interaction) -> None:
            place = _stewarded(interaction, self._channels)
            await interaction.response.defer(ephemeral=True)
            await self._channels.set_mode(place, mode)
            shadowed = self._profile.backdrop(place.id).source == "channel"
            note = " Its backdrop still replaces the mode's instructions." if shadowed else ""
            await _tell(interaction, f"This channel's mode is now `{mode}`.{note}")

    async def _backdrop(self, interaction: discord.Interaction) -> None:
        """Set the scene in this channel, in place of its mode's instructions"""
        place = _stewarded(interaction, self._channels)
        current = self._profile.sidecar(place.id).backdrop or ""
        if len(current) > MODAL_TEXT_LIMIT:
            raise NotAllowedError(
                "This backdrop is longer than Discord's form can hold. Edit it in the panel."
            )
        await interaction.response.send_modal(BackdropModal(self._channels, current))

    @app_commands.describe(post="Show it to the whole channel, not just to you")
    async def _context(self, interaction: discord.Interaction, post: bool = False) -> None:
        """Get exactly what the model was sent for its last reply here"""
        place = _stewarded(interaction, self._channels)
        # Read before deferring, which would settle who sees the answer.
        content = await self._contexts.file(place.id)
        if content is None:
            await _tell(interaction, "No context cached for this channel yet.")
            return
        await interaction.response.defer(ephemeral=not post)
        file = discord.File(io.BytesIO(content), filename="context.md")
        await interaction.followup.send(file=file, ephemeral=not post)


class BackdropModal(discord.ui.Modal):
    def __init__(self, channels: Channels, current: str) -> None:
        super().__init__(title="Channel backdrop", timeout=3600)
        self._channels = channels
        self._text: discord.ui.TextInput[BackdropModal] = discord.ui.TextInput(
            style=discord.TextStyle.paragraph,
            default=current or None,
            required=False,
            max_length=MODAL_TEXT_LIMIT,
        )
        hint = "Leave it blank to use the mode's instructions."
        self.add_item(discord.ui.Label(text="Backdrop", description=hint, component=self._text))

    async def on_submit(self, interaction: discord.Interaction, /) -> None:
        place = _stewarded(interaction, self._channels)
        await interaction.response.defer(ephemeral=True, thinking=True)
        backdrop = self._text.value.strip()
        await self._channels.set_backdrop(place, backdrop)
        await _tell(interaction, "Backdrop saved." if backdrop else "Backdrop cleared.")

    async def on_error(self, interaction: discord.Interaction, error: Exception, /) -> None:  # type: ignore[override]
        await _report(interaction, error)


def _who_and_where(interaction: discord.Interaction) -> tuple[Caller, Place]:
    caller = caller_of(interaction.client, interaction.user, interaction.permissions)
    if isinstance(interaction.channel, ServerChannel):
        return caller, place_of(interaction.channel)
    if interaction.guild_id or not interaction.channel_id:
        raise NotAllowedError("I cannot see this channel.")
    return caller, dm_with(interaction.user, interaction.channel_id)


def _stewarded(interaction: discord.Interaction, channels: Channels) -> Place:
    caller, place = _who_and_where(interaction)
    channels.require_steward(caller, place)
    return place


async def _tell(interaction: discord.Interaction, text: str) -> None:
    if interaction.response.is_done():
        await interaction.followup.send(text, ephemeral=True)
    else:
        await interaction.response.send_message(text, ephemeral=True)


async def _report(interaction: discord.Interaction, error: BaseException) -> None:
    if isinstance(error, NotAllowedError):
        await _tell(interaction, str(error))
        return
    # Other errors name the operator's files, which is not for Discord.
    log.error(
        "A command failed: %s", error, exc_info=None if isinstance(error, FamiliarError) else error
    )
    await _tell(interaction, "That did not work. My operator can see why in the panel.")


def _signature(command: dict[str, Any]) -> tuple[str, str, list[Any]]:
    options = [
        (each["name"], each["description"], each["type"], bool(each.get("required")))
        for each in command.get("options", [])
    ]
    return command["name"], command["description"], options
