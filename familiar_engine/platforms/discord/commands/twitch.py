"""/twitch. The stream is the operator's, and every server shares its settings."""

import discord
from discord import app_commands

from familiar_engine.conversation.permissions import is_operator
from familiar_engine.domain.chat import Place
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.domain.events import Link
from familiar_engine.platforms.discord.client import Client
from familiar_engine.platforms.discord.commands.answers import as_text, tell
from familiar_engine.platforms.discord.commands.interactions import who_and_where
from familiar_engine.platforms.discord.commands.tree import Commands
from familiar_engine.platforms.discord.outlet import MESSAGE_LIMIT
from familiar_engine.platforms.twitch.controls import TwitchControls

_Title = app_commands.Range[str, 1, 100]


def add_twitch_commands(twitch: TwitchControls, commands: Commands) -> None:
    group = app_commands.Group(name="twitch", description="Hear of what happens on the stream")
    _add_connecting(twitch, group)
    _add_choosing(twitch, group)
    _add_rewards(twitch, group)
    commands.add_command(group)


def _add_connecting(twitch: TwitchControls, group: app_commands.Group) -> None:
    @group.command()
    async def connect(interaction: discord.Interaction) -> None:
        """Follow the stream, and talk about it in this channel"""

        async def show_link(link: str) -> None:
            await tell(interaction, f"Open <{link}> as the streamer, and agree.")

        await twitch.send_to(await _begin(twitch, interaction))
        assert isinstance(interaction.client, Client)
        with interaction.client.until_closed():
            await twitch.connect(show_link)
        await tell(interaction, _standing(twitch))

    @group.command()
    async def disconnect(interaction: discord.Interaction) -> None:
        """Stop following the stream"""
        await _begin(twitch, interaction)
        await twitch.disconnect()
        await tell(interaction, "No longer following the stream.")

    @group.command()
    async def status(interaction: discord.Interaction) -> None:
        """Whether I follow the stream, where, and what of it"""
        await _begin(twitch, interaction)
        await tell(interaction, _standing(twitch))


def _add_choosing(twitch: TwitchControls, group: app_commands.Group) -> None:
    @group.command()
    async def events(
        interaction: discord.Interaction,
        follows: bool | None = None,
        subscriptions: bool | None = None,
        gifts: bool | None = None,
        cheers: bool | None = None,
        ads: bool | None = None,
    ) -> None:
        """Choose what I hear of

        Args:
            follows: New followers
            subscriptions: Subscriptions, new and renewed
            gifts: Gifted subscriptions
            cheers: Cheers
            ads: The start and the end of an ad break
        """
        await _begin(twitch, interaction)
        await twitch.change(**dict(iter(interaction.namespace)))
        await tell(interaction, f"Events: {twitch.events_in_words}.")

    @group.command(name="ads-immediate")
    @app_commands.describe(enabled="At once, or else with the next batch")
    async def ads_immediate(interaction: discord.Interaction, enabled: bool) -> None:
        """Choose how soon I hear of an ad break"""
        await _begin(twitch, interaction)
        await twitch.change(ads_immediate=enabled)
        await tell(interaction, f"Ad breaks come {'at once' if enabled else 'with the rest'}.")


def _add_rewards(twitch: TwitchControls, parent: app_commands.Group) -> None:
    group = app_commands.Group(
        name="redemptions", description="The rewards whose redemption I hear of", parent=parent
    )

    async def list_all(interaction: discord.Interaction) -> None:
        titles = twitch.profile.settings.twitch.redemptions
        listed = "\n- ".join(["Rewards:", *map(as_text, titles)])
        await tell(interaction, listed[:MESSAGE_LIMIT] if titles else "No reward is listed.")

    @group.command()
    @app_commands.describe(title="As Twitch shows it")
    async def add(interaction: discord.Interaction, title: _Title) -> None:
        """Hear of this reward"""
        await _begin(twitch, interaction)
        await twitch.allow_reward(title)
        await list_all(interaction)

    @group.command()
    @app_commands.describe(title="As Twitch shows it")
    async def remove(interaction: discord.Interaction, title: _Title) -> None:
        """Stop hearing of this reward"""
        await _begin(twitch, interaction)
        await twitch.disallow_reward(title)
        await list_all(interaction)

    @group.command(name="list")
    async def list_them(interaction: discord.Interaction) -> None:
        """The rewards that I hear of"""
        await _begin(twitch, interaction)
        await list_all(interaction)

    @group.command()
    async def clear(interaction: discord.Interaction) -> None:
        """Hear of no reward"""
        await _begin(twitch, interaction)
        removed = ", ".join(twitch.profile.settings.twitch.redemptions) or "nothing"
        await twitch.change(redemptions=[])
        await tell(interaction, f"Removed {as_text(removed)}."[:MESSAGE_LIMIT])


async def _begin(twitch: TwitchControls, interaction: discord.Interaction) -> Place:
    caller, place = who_and_where(interaction)
    if not is_operator(twitch.profile, caller):
        raise NotAllowedError("Only an operator can do that.")
    await interaction.response.defer(ephemeral=True)
    return place


def _standing(twitch: TwitchControls) -> str:
    connection = twitch.connection
    if connection.status.link is not Link.CONNECTED:
        is_off = connection.status.link is Link.OFF
        return connection.trouble or ("Not connected." if is_off else "Connecting.")
    place = connection.place
    where = f", in <#{place.id}>" if place and place.id else ", in the console" * bool(place)
    account = as_text(connection.status.account)
    return f"Following {account}{where}. Events: {twitch.events_in_words}. {connection.trouble}"
