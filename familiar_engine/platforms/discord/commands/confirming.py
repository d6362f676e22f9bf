"""Asks before doing what cannot be taken back."""

from collections.abc import Awaitable, Callable

import discord

from familiar_engine.domain.chat import Caller
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.platforms.discord.commands.answers import View, tell
from familiar_engine.platforms.discord.commands.interactions import who_and_where

_WITHIN_S = 300


class Confirm(View):
    def __init__(
        self,
        label: str,
        act: Callable[[Caller], Awaitable[str]],
        meanwhile: str = "One moment…",
        otherwise: str = "Nothing was changed.",
    ) -> None:
        super().__init__(timeout=_WITHIN_S)
        self.confirm.label = label
        self._act = act
        self._meanwhile = meanwhile
        self._otherwise = otherwise

    async def ask(self, interaction: discord.Interaction, question: str) -> None:
        await tell(interaction, question, view=self)

    @discord.ui.button(label="Yes", style=discord.ButtonStyle.danger)
    async def confirm(self, interaction: discord.Interaction, _: object) -> None:
        self.stop()
        await interaction.response.edit_message(content=self._meanwhile, view=None)
        try:
            outcome = await self._act(who_and_where(interaction)[0])
        except NotAllowedError as error:
            outcome = str(error)
        await interaction.edit_original_response(content=outcome)

    @discord.ui.button(label="Cancel")
    async def cancel(self, interaction: discord.Interaction, _: object) -> None:
        self.stop()
        await interaction.response.edit_message(content=self._otherwise, view=None)
