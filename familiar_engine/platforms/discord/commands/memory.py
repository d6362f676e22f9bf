"""Slash commands with which anyone can see, or erase, what the familiar knows of them."""

import discord
from discord import app_commands

from familiar_engine.domain.chat import Caller, Room
from familiar_engine.memory.mind import Mind
from familiar_engine.platforms.discord.commands.answers import as_file, as_text, tell
from familiar_engine.platforms.discord.commands.confirming import Confirm
from familiar_engine.platforms.discord.commands.interactions import who_and_where
from familiar_engine.platforms.discord.known_places import KnownPlaces
from familiar_engine.platforms.discord.outlet import MESSAGE_LIMIT

_WARNING = (
    "This erases everything that I have kept of you, in every server, DM and call: your "
    "messages, my replies to them, what I have learned about you, and the entities that you own. "
    "It cannot be undone. "
    "Messages on Discord itself stay, and I will remember what you say from now on."
)


def add_memory_commands(
    tree: app_commands.CommandTree[discord.Client], mind: Mind, places: KnownPlaces
) -> None:
    @tree.command(name="forget-me")
    async def forget_me(interaction: discord.Interaction) -> None:
        """Erase everything that I have kept of you"""

        async def forget(caller: Caller) -> str:
            return str(await mind.erasure.forget(caller.author.slug, asked_by=caller.author))

        question = Confirm("Forget me", forget, "Erasing…", "Nothing was erased.")
        await question.ask(interaction, _WARNING)

    @tree.command(name="memory")
    async def memory(interaction: discord.Interaction) -> None:
        """See what I remember about you. Only you will see the answer"""
        await interaction.response.defer(ephemeral=True)
        await places.bring_up_to_date()
        caller, place = who_and_where(interaction)
        memories = await mind.theirs_to_see(caller.author, Room(place.id))
        zone = mind.parts.profile.settings.zone
        lines = "\n".join(
            f"- {' '.join(each.text.split())} ({each.valid_from.astimezone(zone):%Y-%m-%d})"
            for each in memories
        )
        await _show(interaction, mind.parts.secrets.redact(lines))


async def _show(interaction: discord.Interaction, lines: str) -> None:
    if not lines:
        await tell(interaction, "I have no memories about you that I can show here.")
        return
    heading = "What I remember about you, as far as I can show it here. /forget-me erases it all."
    if len(text := f"{heading}\n{as_text(lines)}") <= MESSAGE_LIMIT:
        await tell(interaction, text)
    else:
        await tell(interaction, heading, file=as_file(f"{lines}\n", "memory.txt"))
