"""Answers to a command, which its caller alone sees."""

import io
import logging
import re
from typing import Any

import discord

from familiar_engine.domain.errors import FamiliarError, NotAllowedError
from familiar_engine.platforms.discord.outlet import MESSAGE_LIMIT

log = logging.getLogger(__name__)

MODAL_TEXT_LIMIT = 4000


class View(discord.ui.View):
    """Its message is ephemeral, so only the person who asked can press anything."""

    async def on_error(
        self, interaction: discord.Interaction, error: Exception, _: object, /
    ) -> None:
        await report(interaction, error)


class Modal(discord.ui.Modal):
    def __init__(self, title: str) -> None:
        super().__init__(title=title, timeout=3600)

    def add_box(
        self, label: str, hint: str, text: str, is_long: bool = True, limit: int = MODAL_TEXT_LIMIT
    ) -> "discord.ui.TextInput[Modal]":
        style = discord.TextStyle.paragraph if is_long else discord.TextStyle.short
        box: discord.ui.TextInput[Modal] = discord.ui.TextInput(
            style=style, default=text or None, required=False, max_length=limit
        )
        self.add_item(discord.ui.Label(text=label, description=hint, component=box))
        return box

    async def on_error(self, interaction: discord.Interaction, error: Exception, /) -> None:  # type: ignore[override]
        await report(interaction, error)


def as_text(text: object) -> str:
    """Masked links and mentions stay text."""
    return re.sub(r"([\\*_~`|\[<])", r"\\\1", str(text))


def as_file(text: str, name: str) -> discord.File:
    return discord.File(io.BytesIO(text.encode()), filename=name)


async def tell(interaction: discord.Interaction, text: str, **more: Any) -> None:
    is_begun = interaction.response.is_done()
    send = interaction.followup.send if is_begun else interaction.response.send_message
    await send(text, ephemeral=True, suppress_embeds=True, **more)


async def show(interaction: discord.Interaction, words: str, body: str, filename: str) -> None:
    """`body` is shown as it is written, or attached if it cannot be."""
    whole = f"{words}\n```\n{body}\n```" if body else words
    if len(whole) <= MESSAGE_LIMIT and "```" not in body:
        await tell(interaction, whole)
    else:
        await tell(interaction, words, file=as_file(f"{body}\n", filename))


async def report(interaction: discord.Interaction, error: BaseException) -> None:
    if isinstance(error, NotAllowedError):
        await tell(interaction, str(error))
        return
    # Other errors name the operator's files, which is not for Discord.
    log.error(
        "A command failed: %s", error, exc_info=None if isinstance(error, FamiliarError) else error
    )
    await tell(interaction, "That did not work. My operator can see why in the panel.")
