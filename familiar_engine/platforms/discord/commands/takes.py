"""/regenerate, /undo and /new-scene."""

import discord

from familiar_engine.conversation.second_takes import SecondTakes
from familiar_engine.platforms.discord.commands.answers import tell
from familiar_engine.platforms.discord.commands.interactions import who_and_where
from familiar_engine.platforms.discord.commands.tree import Commands


def add_take_commands(takes: SecondTakes, commands: Commands) -> None:
    @commands.command()
    async def regenerate(interaction: discord.Interaction) -> None:
        """Replace my last reply here with another"""
        await interaction.response.defer(ephemeral=True)
        caller, place = who_and_where(interaction)
        await takes.regenerate(place, caller)
        await tell(interaction, "Trying that again.")

    @commands.command()
    async def undo(interaction: discord.Interaction) -> None:
        """Take back my last reply here, and what I learned from it"""
        await interaction.response.defer(ephemeral=True)
        caller, place = who_and_where(interaction)
        await takes.undo(place, caller)
        await tell(interaction, "Taken back.")

    @commands.command(name="new-scene")
    async def new_scene(interaction: discord.Interaction) -> None:
        """Start afresh here. I keep my long-term memory"""
        await interaction.response.defer(ephemeral=True)
        caller, place = who_and_where(interaction)
        await takes.new_scene(place, caller)
        await tell(interaction, "A new scene begins. I still remember what I have learned.")
