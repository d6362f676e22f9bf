"""Who gave a command, and where."""

import discord

from familiar_engine.conversation.channels import Channels
from familiar_engine.domain.chat import Caller, Place
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.platforms.discord.translate import ServerChannel, caller_of, dm_with, place_of


def who_and_where(interaction: discord.Interaction) -> tuple[Caller, Place]:
    caller = caller_of(interaction.client, interaction.user, interaction.permissions)
    if isinstance(interaction.channel, ServerChannel):
        return caller, place_of(interaction.channel)
    if interaction.guild_id or not interaction.channel_id:
        raise NotAllowedError("I cannot see this channel.")
    return caller, dm_with(interaction.user, interaction.channel_id)


def stewarded(interaction: discord.Interaction, channels: Channels) -> Place:
    caller, place = who_and_where(interaction)
    channels.require_steward(caller, place)
    return place


def if_unheard(is_heard: bool) -> str:
    """For the end of an answer about something that will have no effect there yet."""
    return "" if is_heard else " I am not listening in this channel: use /subscribe-text."
