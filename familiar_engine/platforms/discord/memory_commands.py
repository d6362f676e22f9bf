"""Slash commands with which anyone can see, or erase, what the familiar knows of them."""

import io
import re

import discord
from discord import app_commands

from familiar_engine.domain.chat import Author, Room
from familiar_engine.domain.memory import Memory
from familiar_engine.memory.mind import Mind
from familiar_engine.platforms.discord.interactions import report, tell, who_and_where
from familiar_engine.platforms.discord.known_places import KnownPlaces
from familiar_engine.platforms.discord.outlet import MESSAGE_LIMIT
from familiar_engine.platforms.discord.translate import author_of

_WARNING = (
    "This erases everything that I have kept of you, in every server, DM and call: your "
    "messages, my replies to them, what I have learned about you, and the entities that you own. "
    "It cannot be undone. "
    "Messages on Discord itself stay, and I will remember what you say from now on."
)
_CONFIRM_WITHIN_S = 300


def add_memory_commands(
    tree: app_commands.CommandTree[discord.Client], mind: Mind, places: KnownPlaces
) -> None:
    @tree.command(name="forget-me")
    async def forget_me(interaction: discord.Interaction) -> None:
        """Erase everything that I have kept of you"""
        question = ForgetMe(mind, author_of(interaction.user))
        await interaction.response.send_message(_WARNING, view=question, ephemeral=True)

    @tree.command(name="memory")
    async def memory(interaction: discord.Interaction) -> None:
        """See what I remember about you. Only you will see the answer"""
        await interaction.response.defer(ephemeral=True)
        await places.bring_up_to_date()
        caller, place = who_and_where(interaction)
        memories = await _theirs_to_see(mind, caller.author, Room(place.id))
        zone = mind.parts.profile.settings.zone
        lines = "\n".join(
            f"- {' '.join(each.text.split())} ({each.valid_from.astimezone(zone):%Y-%m-%d})"
            for each in memories
        )
        await _show(interaction, mind.parts.secrets.redact(lines))


class ForgetMe(discord.ui.View):
    """Its message is ephemeral, so only the person who asked can press anything."""

    def __init__(self, mind: Mind, person: Author) -> None:
        super().__init__(timeout=_CONFIRM_WITHIN_S)
        self._mind = mind
        self._person = person

    @discord.ui.button(label="Forget me", style=discord.ButtonStyle.danger)
    async def confirm(self, interaction: discord.Interaction, _: object) -> None:
        self.stop()
        await interaction.response.edit_message(content="Erasing…", view=None)
        erased = await self._mind.erasure.forget(self._person.slug, asked_by=self._person)
        await interaction.edit_original_response(content=str(erased))

    @discord.ui.button(label="Cancel")
    async def cancel(self, interaction: discord.Interaction, _: object) -> None:
        self.stop()
        await interaction.response.edit_message(content="Nothing was erased.", view=None)

    async def on_error(
        self, interaction: discord.Interaction, error: Exception, _: object, /
    ) -> None:
        await report(interaction, error)


async def _theirs_to_see(mind: Mind, person: Author, room: Room) -> list[Memory]:
    """What may be known where they ask, and what came from their own messages alone."""
    history, now = mind.parts.history, mind.parts.clock.now()
    audience = mind.audiences.of(room)
    believed = await history.memories.believed(now, f"people/{person.slug}")
    current = [each for each in believed if not each.valid_to or each.valid_to > now]
    sources = await history.turns.by_ids({id for each in current for id in each.source_ids})
    own = {
        turn.id: turn.room for turn in sources if turn.author and turn.author.slug == person.slug
    }

    def is_their_own(memory: Memory) -> bool:
        # One that grew out of an earlier memory has that one's rooms too.
        rooms = {own.get(id) for id in memory.source_ids}
        return None not in rooms and audience.may_know(memory.rooms - rooms)

    return [each for each in current if audience.may_know(each.rooms) or is_their_own(each)]


async def _show(interaction: discord.Interaction, lines: str) -> None:
    if not lines:
        await tell(interaction, "I have no memories about you that I can show here.")
        return
    heading = "What I remember about you, as far as I can show it here. /forget-me erases it all."
    # Masked links and mentions stay text.
    plain = re.sub(r"([\\*_~`|\[<])", r"\\\1", lines)
    if len(text := f"{heading}\n{plain}") <= MESSAGE_LIMIT:
        await interaction.followup.send(text, ephemeral=True, suppress_embeds=True)
        return
    file = discord.File(io.BytesIO(f"{lines}\n".encode()), filename="memory.txt")
    await interaction.followup.send(heading, file=file, ephemeral=True)
