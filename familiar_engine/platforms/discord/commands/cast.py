"""/create, /view, /edit, /delete, /transfer, /bind, /unbind and /trigger."""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, Literal

import discord
from discord import app_commands
from discord.app_commands import Choice, Range

from familiar_engine.cast.bindings import Reach
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.conversation.cast.binding import CastBinding
from familiar_engine.conversation.cast.editing import CastEditing
from familiar_engine.conversation.cast.rights import Right, require_not_familiar
from familiar_engine.domain.chat import Audience, Caller, Place
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.platforms.discord.client import Client
from familiar_engine.platforms.discord.commands import cast_forms
from familiar_engine.platforms.discord.commands.answers import as_text, show, tell
from familiar_engine.platforms.discord.commands.cast_answers import heading, sheet_as_known
from familiar_engine.platforms.discord.commands.confirming import Confirm
from familiar_engine.platforms.discord.commands.interactions import if_unheard, who_and_where
from familiar_engine.platforms.discord.commands.tree import Commands
from familiar_engine.platforms.discord.translate import caller_of
from familiar_engine.rhythm.routes import listens_in

_MOST_CHOICES = 25
_ENTITY = "Its name or id"

Scope = Literal["channel", "server", "everywhere"]
Part = Literal["facts", "memories", "config", "advanced", "permissions", "changes"]
Completer = Callable[[discord.Interaction, str], Coroutine[Any, Any, list[Choice[str]]]]


@dataclass(frozen=True)
class CastCommands:
    editing: CastEditing
    binding: CastBinding
    parts: MemoryParts
    trigger: Callable[[Entity, Place, Caller, str], Awaitable[None]]

    def add_to(self, commands: Commands) -> None:
        commands.command(name="create")(self._create)
        for name, run, right in (
            ("view", self._view, Right.VIEW),
            ("edit", self._edit, Right.EDIT),
            ("delete", self._delete, Right.OWN),
            ("transfer", self._transfer, Right.OWN),
            ("bind", self._bind, Right.VIEW),
            ("unbind", self._unbind, None),
            ("trigger", self._trigger, Right.USE),
        ):
            command: app_commands.Command[Any, ..., None] = commands.command(name=name)(run)
            command.autocomplete("entity")(self._completer(right))

    @app_commands.describe(
        name="What it is called", persona="It is you: speak as it in this server"
    )
    async def _create(
        self, interaction: discord.Interaction, name: Range[str, 1, 80], persona: bool = False
    ) -> None:
        """Make a character, a place, an item, or a persona of your own"""
        await interaction.response.defer(ephemeral=True)
        caller, place = who_and_where(interaction)
        if persona:
            entity = await self.binding.create_persona(name, place, caller)
            where = "here" if place.server_id is None else "in this server"
            words = f"You now speak as {_named(entity)}, {where}. Describe it with /edit."
        else:
            entity = await self.editing.create(name, "", caller, place)
            words = f"Created {_named(entity)}. Describe it with /edit, and bring it in with /bind."
        await tell(interaction, words)

    @app_commands.describe(entity=_ENTITY)
    async def _view(self, interaction: discord.Interaction, entity: str) -> None:
        """See an entity's facts and memories. Only you will see the answer"""
        await interaction.response.defer(ephemeral=True)
        found, caller, place = self._find(interaction, entity, Right.VIEW)
        cast = self.editing.cast
        body = sheet_as_known(cast, found, await self._audience(interaction, place))
        title = heading(cast, found, caller, place)
        await show(interaction, title, self.parts.secrets.redact(body), "entity.txt")

    @app_commands.describe(entity=_ENTITY, type="Which part. By default, its name and facts")
    async def _edit(
        self, interaction: discord.Interaction, entity: str, type: Part = "facts"
    ) -> None:
        """Change an entity"""
        found, _, place = self._find(interaction, entity, Right.EDIT)
        if type == "facts":
            form = cast_forms.facts_form(self.editing, found)
        elif type == "memories":
            form = cast_forms.memories_form(self.editing, found)
        elif type == "changes":
            audience = await self._audience(interaction, place)
            form = cast_forms.changes_form(self.editing, found, audience)
        else:
            form = cast_forms.directives_form(self.editing, found, cast_forms.DIRECTIVES[type])
        if any(self.parts.secrets.redact(box.text) != box.text for box in form.boxes):
            raise NotAllowedError("That holds one of the operator's keys, so it cannot be shown.")
        await interaction.response.send_modal(form)

    @app_commands.describe(entity=_ENTITY)
    async def _delete(self, interaction: discord.Interaction, entity: str) -> None:
        """Delete an entity that you own"""
        found, _, _ = self._find(interaction, entity, Right.OWN)
        require_not_familiar(found, "deleted")

        async def delete(caller: Caller) -> str:
            await self.editing.delete(found, caller)
            return f"Deleted {as_text(found.name)}."

        question = f"Delete {as_text(found.label)}? Only an operator can bring it back."
        await Confirm("Delete", delete).ask(interaction, question)

    @app_commands.describe(entity=_ENTITY, user="Its new owner")
    async def _transfer(
        self, interaction: discord.Interaction, entity: str, user: discord.Member | discord.User
    ) -> None:
        """Give an entity that you own to someone else"""
        found, _, _ = self._find(interaction, entity, Right.OWN)
        require_not_familiar(found, "given away")
        if user.bot:
            raise NotAllowedError("A bot cannot own an entity.")

        async def transfer(caller: Caller) -> str:
            await self.editing.transfer(found, caller_of(interaction.client, user), caller)
            return f"{as_text(found.name)} now belongs to {user.mention}."

        question = f"Give {as_text(found.label)} to {user.mention}? You cannot take it back."
        await Confirm("Transfer", transfer).ask(interaction, question)

    @app_commands.describe(
        entity=_ENTITY, scope="By default, this channel", persona="Speak as it yourself"
    )
    async def _bind(
        self,
        interaction: discord.Interaction,
        entity: str,
        scope: Scope = "channel",
        persona: bool = False,
    ) -> None:
        """Bring an entity into this channel or server, or take it as your persona"""
        await interaction.response.defer(ephemeral=True)
        found, caller, place = self._find(interaction, entity)
        name, where = as_text(found.name), _where(scope)
        if persona:
            await self.binding.play(found, Reach(scope), place, caller)
            await tell(interaction, f"You now speak as {name} {where}.")
            return
        await self.binding.bind(found, Reach(scope), place, _across(scope, interaction, caller))
        note = if_unheard(listens_in(place, self.parts.profile, self.parts.history.places))
        await tell(interaction, f"{name} now takes part {where}.{note}")

    @app_commands.describe(
        entity=_ENTITY, scope="By default, this channel", persona="Stop speaking as it"
    )
    async def _unbind(
        self,
        interaction: discord.Interaction,
        entity: str,
        scope: Scope | None = None,
        persona: bool = False,
    ) -> None:
        """Take an entity out of this channel or server, or drop it as your persona"""
        await interaction.response.defer(ephemeral=True)
        found, caller, place = self._find(interaction, entity)
        if persona:
            reach = await self.binding.stop_playing(found, scope and Reach(scope), place, caller)
            await tell(
                interaction, f"You no longer speak as {as_text(found.name)} {_where(reach)}."
            )
            return
        scope = scope or "channel"
        await self.binding.unbind(found, Reach(scope), place, _across(scope, interaction, caller))
        await tell(interaction, f"{as_text(found.name)} is no longer bound {_where(scope)}.")

    @app_commands.describe(entity=_ENTITY, verb="What you do to it, such as: opens, drinks, greets")
    async def _trigger(
        self, interaction: discord.Interaction, entity: str, verb: Range[str, 1, 50] = ""
    ) -> None:
        """Have an entity speak now, whatever its $respond says"""
        await interaction.response.defer(ephemeral=True)
        found, caller, place = self._find(interaction, entity)
        self.binding.require_trigger(found, place, caller)
        await self._audience(interaction, place)
        await self.trigger(found, place, caller, " ".join(verb.split()))
        await tell(interaction, f"Cued {as_text(found.name)}.")

    def _find(
        self, interaction: discord.Interaction, typed: str, right: Right | None = None
    ) -> tuple[Entity, Caller, Place]:
        caller, place = who_and_where(interaction)
        entity = self.editing.rights.find(typed, caller, place)
        if right:
            self.editing.rights.require(caller, right, entity)
        return entity, caller, place

    async def _audience(self, interaction: discord.Interaction, place: Place) -> Audience:
        assert isinstance(interaction.client, Client)
        await interaction.client.places.bring_up_to_date()
        return self.parts.audiences.of_place(place)

    def _completer(self, right: Right | None) -> Completer:
        async def complete(interaction: discord.Interaction, typed: str) -> list[Choice[str]]:
            caller, place = who_and_where(interaction)
            rights, typed = self.editing.rights, typed.strip().casefold()
            found = [
                each
                for each in rights.known_to(caller, place)
                if typed in each.label.casefold()
                and (not right or rights.has(caller, right, each))
                and (each.id != FAMILIAR or right not in (Right.OWN, None))
            ]
            found.sort(key=lambda each: not each.name.casefold().startswith(typed))
            return [Choice(name=x.label[-100:], value=str(x.id)) for x in found[:_MOST_CHOICES]]

        return complete


def _across(scope: str, interaction: discord.Interaction, caller: Caller) -> Caller:
    """To manage one channel gives no say over the rest."""
    if scope == "channel" or not isinstance(interaction.user, discord.Member):
        return caller
    return replace(caller, manages_channel=interaction.user.guild_permissions.manage_channels)


def _named(entity: Entity) -> str:
    return f"{as_text(entity.name)}, id {entity.id}"


def _where(scope: str) -> str:
    return scope if scope == "everywhere" else f"in this {scope}"
