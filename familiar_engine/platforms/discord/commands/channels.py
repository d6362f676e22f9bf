"""Subscriptions, modes, backdrops and /context."""

import io

import discord
from discord import app_commands

from familiar_engine.config.profile import Profile
from familiar_engine.context.last_context import LastContext
from familiar_engine.conversation.channels import Channels
from familiar_engine.domain.chat import Mode
from familiar_engine.domain.errors import ChangedMeanwhileError, NotAllowedError
from familiar_engine.platforms.discord.commands.answers import (
    MODAL_TEXT_LIMIT,
    Modal,
    as_file,
    tell,
)
from familiar_engine.platforms.discord.commands.interactions import (
    if_unheard,
    stewarded,
    who_and_where,
)
from familiar_engine.platforms.discord.commands.tree import Commands

_NOT_POSTED = "This is not posted, since it holds what was said in a call."


class ChannelCommands:
    def __init__(self, profile: Profile, channels: Channels, contexts: LastContext) -> None:
        self._profile = profile
        self._channels = channels
        self._contexts = contexts

    def add_to(self, commands: Commands) -> None:
        commands.command(name="subscribe-text")(self._subscribe)
        commands.command(name="unsubscribe-text")(self._unsubscribe)
        commands.command(name="channel-backdrop")(self._backdrop)
        commands.command(name="context")(self._context)
        for mode in Mode:
            self._add_mode_command(commands, mode)

    async def _subscribe(self, interaction: discord.Interaction) -> None:
        """Listen and answer in this channel"""
        await interaction.response.defer(ephemeral=True)
        if await self._channels.ask_to_subscribe(*who_and_where(interaction)):
            await tell(interaction, "Listening here. I answer when mentioned, named or replied to.")
        else:
            await tell(interaction, "Asked. I will listen here once my operator accepts.")

    async def _unsubscribe(self, interaction: discord.Interaction) -> None:
        """Stop listening in this channel"""
        await interaction.response.defer(ephemeral=True)
        await self._channels.ask_to_unsubscribe(*who_and_where(interaction))
        await tell(interaction, "No longer listening here.")

    def _add_mode_command(self, commands: Commands, mode: Mode) -> None:
        name = f"channel-{mode.replace('_', '-')}"

        @commands.command(name=name, description=f"Answer in this channel with {mode.summary}")
        async def set_mode(interaction: discord.Interaction) -> None:
            place = stewarded(interaction, self._channels)
            await interaction.response.defer(ephemeral=True)
            await self._channels.set_mode(place, mode)
            shadowed = self._profile.backdrop(place.id).source == "channel"
            note = " Its backdrop still replaces the mode's instructions." if shadowed else ""
            note += if_unheard(self._channels.listens(place))
            await tell(interaction, f"This channel's mode is now `{mode}`: {mode.summary}.{note}")

    async def _backdrop(self, interaction: discord.Interaction) -> None:
        """Set the scene in this channel, in place of its mode's instructions"""
        place = stewarded(interaction, self._channels)
        current = self._profile.sidecar(place.id).backdrop or ""
        if len(current) > MODAL_TEXT_LIMIT:
            raise NotAllowedError(
                "This backdrop is longer than Discord's form can hold. Edit it in the panel."
            )
        await interaction.response.send_modal(BackdropModal(self._channels, current))

    @app_commands.describe(post="Show it to the whole channel, not just to you")
    async def _context(self, interaction: discord.Interaction, post: bool = False) -> None:
        """Get exactly what the model was sent for its last reply here"""
        place = stewarded(interaction, self._channels)
        # Read before deferring, which would settle who sees the answer.
        content = await self._contexts.file(place.id)
        if content is None:
            await tell(interaction, "No context cached for this channel yet.")
            return
        prompt = await self._contexts.prompt(place.id) if post else None
        is_withheld = bool(prompt and prompt.is_spoken)
        is_private = is_withheld or not post
        await interaction.response.defer(ephemeral=is_private)
        file = discord.File(io.BytesIO(content), filename="context.md")
        await interaction.followup.send(_NOT_POSTED * is_withheld, file=file, ephemeral=is_private)


class BackdropModal(Modal):
    def __init__(self, channels: Channels, current: str) -> None:
        super().__init__("Channel backdrop")
        self._channels = channels
        self._before = current
        hint = "Leave it blank to use the mode's instructions."
        self._text = self.add_box("Backdrop", hint, current)

    async def on_submit(self, interaction: discord.Interaction, /) -> None:
        place = stewarded(interaction, self._channels)
        await interaction.response.defer(ephemeral=True, thinking=True)
        backdrop = self._text.value.strip()
        try:
            await self._channels.set_backdrop(place, self._before, backdrop)
        except ChangedMeanwhileError as error:
            await tell(interaction, str(error), file=as_file(backdrop, "your-backdrop.txt"))
            return
        await tell(interaction, "Backdrop saved." if backdrop else "Backdrop cleared.")
