"""The bot's slash commands as a whole: where they may be used, and when Discord is told."""

import asyncio
from typing import Any

import discord
from discord import app_commands

from familiar_engine.platforms.discord.commands.answers import report, tell

_WAIT_FOR_LOGIN_S = 2  # Discord allows three for an answer.


class Commands(app_commands.CommandTree[discord.Client]):
    def __init__(self, client: discord.Client) -> None:
        super().__init__(
            client,
            allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=True),
            allowed_installs=app_commands.AppInstallationType(guild=True),
        )
        # Discord sends commands before it has said what is in each server.
        self.is_open = asyncio.Event()

    async def interaction_check(self, interaction: discord.Interaction, /) -> bool:
        try:
            async with asyncio.timeout(_WAIT_FOR_LOGIN_S):
                return await self.is_open.wait()
        except TimeoutError:
            if interaction.type is not discord.InteractionType.autocomplete:
                await tell(interaction, "I am still logging in. Try that again in a moment.")
            return False

    async def sync_if_changed(self) -> None:
        """Discord limits how many commands may be created in a day."""
        ours = [_signature(command.to_dict(self)) for command in self.get_commands()]
        theirs = [_signature(dict(command.to_dict())) for command in await self.fetch_commands()]
        if sorted(ours) != sorted(theirs):
            await self.sync()

    async def on_error(
        self, interaction: discord.Interaction, error: app_commands.AppCommandError, /
    ) -> None:
        await report(interaction, error.__cause__ or error)


def _signature(command: dict[str, Any]) -> tuple[str, str, list[Any]]:
    options = [
        (*_signature(each), each["type"], bool(each.get("required")))
        for each in command.get("options", [])
    ]
    return command["name"], command["description"], options
