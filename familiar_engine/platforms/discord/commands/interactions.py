"""What every slash command needs: who asked and where, and a way to answer them alone."""

import logging

import discord

from familiar_engine.config.profile import Profile
from familiar_engine.conversation.channels import Channels
from familiar_engine.domain.chat import Caller, Place
from familiar_engine.domain.errors import FamiliarError, NotAllowedError
from familiar_engine.platforms.discord.translate import ServerChannel, caller_of, dm_with, place_of
from familiar_engine.rhythm.routes import Routing

log = logging.getLogger(__name__)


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


def if_unheard(profile: Profile, place: Place) -> str:
    """For the end of an answer about something that will have no effect there yet."""
    is_heard = Routing.of(profile).reaches(place)
    return "" if is_heard else " I am not listening in this channel: use /subscribe-text."


async def tell(interaction: discord.Interaction, text: str) -> None:
    if interaction.response.is_done():
        await interaction.followup.send(text, ephemeral=True)
    else:
        await interaction.response.send_message(text, ephemeral=True)


async def report(interaction: discord.Interaction, error: BaseException) -> None:
    if isinstance(error, NotAllowedError):
        await tell(interaction, str(error))
        return
    # Other errors name the operator's files, which is not for Discord.
    log.error(
        "A command failed: %s", error, exc_info=None if isinstance(error, FamiliarError) else error
    )
    await tell(interaction, "That did not work. My operator can see why in the panel.")
