"""/greet"""

from collections.abc import Awaitable, Callable
from functools import partial

import discord
from discord import app_commands

from familiar_engine.cast.cast import Cast
from familiar_engine.conversation.greetings import Greetings
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.platforms.discord.commands.answers import View, tell
from familiar_engine.platforms.discord.commands.interactions import who_and_where
from familiar_engine.platforms.discord.commands.tree import Commands
from familiar_engine.platforms.discord.translate import author_of

_PREVIEW_CHARACTERS = 1800
_CHOOSE_WITHIN_S = 600
_POSTED = "Greeting posted."


def add_greet_command(greetings: Greetings, cast: Cast, commands: Commands) -> None:
    @commands.command()
    @app_commands.describe(
        number="Which greeting. Leave it out to look through them",
        person="Whom it addresses, if not you",
    )
    async def greet(
        interaction: discord.Interaction,
        number: app_commands.Range[int, 1] | None = None,
        person: discord.User | None = None,
    ) -> None:
        """Open the scene with one of my greetings"""
        await interaction.response.defer(ephemeral=True)
        caller, place = who_and_where(interaction)
        addressed = author_of(person) if person else caller.author
        persona = cast.persona_of(addressed, place)
        choices = greetings.choices(place, persona.name if persona else addressed.label, caller)
        post = partial(greetings.post, place, caller=caller)
        if number is None and len(choices) > 1:
            chooser = Chooser(choices, post)
            await interaction.followup.send(chooser.preview, view=chooser, ephemeral=True)
        elif number and number > len(choices):
            raise NotAllowedError(f"My greetings here go up to number {len(choices)}.")
        else:
            await post(choices[(number or 1) - 1])
            await tell(interaction, _POSTED)


class Chooser(View):
    def __init__(self, choices: list[str], post: Callable[[str], Awaitable[None]]) -> None:
        super().__init__(timeout=_CHOOSE_WITHIN_S)
        self._choices = choices
        self._post = post
        self._at = 0

    @property
    def preview(self) -> str:
        text = self._choices[self._at]
        start = text[:_PREVIEW_CHARACTERS] + "…" * (len(text) > _PREVIEW_CHARACTERS)
        return f"**Greeting {self._at + 1} of {len(self._choices)}**\n{start}"

    @discord.ui.button(label="Previous")
    async def previous(self, interaction: discord.Interaction, _: object) -> None:
        await self._turn(interaction, -1)

    @discord.ui.button(label="Next")
    async def next(self, interaction: discord.Interaction, _: object) -> None:
        await self._turn(interaction, 1)

    @discord.ui.button(label="Post this one", style=discord.ButtonStyle.primary)
    async def confirm(self, interaction: discord.Interaction, _: object) -> None:
        self.stop()
        await interaction.response.edit_message(content="Posting…", view=None)
        await self._post(self._choices[self._at])
        await interaction.edit_original_response(content=_POSTED)

    async def _turn(self, interaction: discord.Interaction, steps: int) -> None:
        self._at = (self._at + steps) % len(self._choices)
        await interaction.response.edit_message(content=self.preview)
