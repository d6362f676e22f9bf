"""The bot's slash commands as a whole: where they may be used, and when Discord is told."""

from typing import Any

import discord
from discord import app_commands

from familiar_engine.platforms.discord.commands.interactions import report


class Commands(app_commands.CommandTree[discord.Client]):
    def __init__(self, client: discord.Client) -> None:
        super().__init__(
            client,
            allowed_contexts=app_commands.AppCommandContext(guild=True, dm_channel=True),
            allowed_installs=app_commands.AppInstallationType(guild=True),
        )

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
