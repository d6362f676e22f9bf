"""Slash commands for calls."""

import discord
from discord import app_commands

from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.platforms.discord.calls import DiscordCalls
from familiar_engine.platforms.discord.commands.answers import tell
from familiar_engine.platforms.discord.commands.interactions import who_and_where
from familiar_engine.platforms.discord.translate import author_of


def add_voice_commands(tree: app_commands.CommandTree[discord.Client], calls: DiscordCalls) -> None:
    @tree.command(name="subscribe-my-voice")
    async def subscribe(interaction: discord.Interaction) -> None:
        """Join the voice channel that you are in"""
        member = interaction.user
        if not (isinstance(member, discord.Member) and member.voice and member.voice.channel):
            raise NotAllowedError("Join one of this server's voice channels first.")
        await interaction.response.defer(ephemeral=True)
        await calls.ask_to_join(*who_and_where(interaction), member.voice.channel.id)
        await tell(
            interaction, "Joined. I will be here whenever people are, until /unsubscribe-voice."
        )

    @tree.command(name="unsubscribe-voice")
    async def unsubscribe(interaction: discord.Interaction) -> None:
        """Leave the voice channel, and do not come back"""
        await interaction.response.defer(ephemeral=True)
        await calls.ask_to_leave(*who_and_where(interaction))
        await tell(interaction, "I have left.")

    @tree.command(name="voice-opt-out")
    async def opt_out(interaction: discord.Interaction) -> None:
        """Never listen to me in calls or voice notes"""
        await interaction.response.defer(ephemeral=True)
        await calls.set_heard(author_of(interaction.user), heard=False)
        await tell(interaction, "I will not hear you in calls or voice notes until /voice-opt-in.")

    @tree.command(name="voice-opt-in")
    async def opt_in(interaction: discord.Interaction) -> None:
        """Listen to me in calls and voice notes again"""
        await interaction.response.defer(ephemeral=True)
        await calls.set_heard(author_of(interaction.user), heard=True)
        await tell(interaction, "I will hear you again.")
