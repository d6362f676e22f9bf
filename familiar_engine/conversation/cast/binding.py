"""Bringing an entity into a channel or a server, and playing one as a persona."""

from collections.abc import Callable
from dataclasses import replace

from familiar_engine.cast import access
from familiar_engine.cast.bindings import Binding, Reach, covering
from familiar_engine.cast.entity import Entity
from familiar_engine.cast.names import look_alike
from familiar_engine.config.profile import Profile
from familiar_engine.conversation.cast.editing import CastEditing
from familiar_engine.conversation.cast.rights import Right, require_not_familiar
from familiar_engine.conversation.permissions import require_steward, require_welcome
from familiar_engine.domain.chat import Caller, Place
from familiar_engine.domain.errors import NotAllowedError

MOST_BOUND = 25  # Each is evaluated for every message, and may be in the prompt.


class CastBinding:
    """With no `caller`, it is the operator at the panel who asks.

    For a server's binding, `Caller.manages_channel` must hold throughout the server.
    """

    def __init__(self, editing: CastEditing, profile: Profile) -> None:
        self._editing = editing
        self._cast = editing.cast
        self._rights = editing.rights
        self._profile = profile

    async def bind(
        self, entity: Entity, reach: Reach, place: Place, caller: Caller | None = None
    ) -> None:
        require_not_familiar(entity, "bound; subscribe it instead")
        if caller:
            self._rights.require_steward(caller, place, "To speak as it, add persona:True.")
        binding = binding_at(reach, place)

        def change(now: Entity) -> Entity:
            others = [each for each in self._cast.bound_in(place) if each.id != now.id]
            if any(look_alike(each.name, now.name) for each in others):
                raise NotAllowedError(f"Another {now.name} is bound here. Rename one of them.")
            if len(others) >= MOST_BOUND:
                raise NotAllowedError(f"{MOST_BOUND} entities are bound here. Unbind one first.")
            return _with(now, binding)

        await self._editing.change(entity, caller, Right.EDIT, change)

    async def unbind(
        self, entity: Entity, reach: Reach, place: Place, caller: Caller | None = None
    ) -> None:
        """Either the place's managers or the entity's editors may end it."""
        if caller and not self._rights.has(caller, Right.EDIT, entity):
            require_steward(self._profile, caller, place)
        binding = binding_at(reach, place)
        if binding not in entity.bindings:
            wider = set(covering(place)) & set(entity.bindings)
            hint = f" It is here through the {_whose(min(wider), place)}." if wider else ""
            if caller and self._cast.persona_of(caller.author, place) == entity:
                hint = " To stop speaking as it, add persona:True."
            raise NotAllowedError(f"{entity.label} is not bound to this {reach}.{hint}")
        await self.release(entity, binding, caller)

    async def release(self, entity: Entity, binding: Binding, caller: Caller | None = None) -> None:
        await self._editing.change(entity, caller, None, _without(binding))

    async def play(self, entity: Entity, reach: Reach, place: Place, caller: Caller) -> None:
        """It takes the place of the persona that the caller had there."""
        require_not_familiar(entity, "played")
        require_welcome(self._profile, caller, place)
        binding = binding_at(reach, place, caller.author.slug)

        def change(now: Entity) -> Entity:
            self._rights.require(caller, Right.USE, now)
            if now.owner and not access.may_play(caller.author, now):
                raise NotAllowedError("To play it, you must be in its $view list by name or id.")
            self._require_free_name(now.name, place, caller, now.id)
            return _with(now, binding)

        await self._editing.change(entity, caller, Right.VIEW, change)
        for earlier in self._cast.bound_by(binding):
            if earlier.id != entity.id:
                await self.release(earlier, binding, caller)

    async def stop_playing(
        self, entity: Entity, reach: Reach | None, place: Place, caller: Caller
    ) -> Reach:
        """With no `reach`, the narrowest that holds here."""
        for binding in covering(place, caller.author.slug):
            if binding in entity.bindings and reach in (None, binding.reach):
                await self.release(entity, binding, caller)
                return binding.reach
        raise NotAllowedError(f"{entity.label} is not your persona there.")

    async def create_persona(self, name: str, place: Place, caller: Caller) -> Entity:
        """Any member may. It is played in this server, or in this DM.

        Someone who has one of that name already takes it up again.
        """
        require_welcome(self._profile, caller, place)
        own = (each for each in self._cast.entities if access.owns(caller.author, each))
        if not (entity := next((each for each in own if look_alike(each.name, name)), None)):
            self._require_free_name(name, place, caller)
            entity = await self._editing.add(name, "", caller)
        reach = Reach.CHANNEL if place.server_id is None else Reach.SERVER
        await self.play(entity, reach, place, caller)
        return entity

    def require_trigger(self, entity: Entity, place: Place, caller: Caller) -> None:
        """One that is not bound here speaks only for someone who could bind it."""
        self._rights.require(caller, Right.USE, entity)
        if entity not in (self._cast.familiar, *self._cast.bound_in(place)):
            if not self._rights.has(caller, Right.EDIT, entity):
                raise NotAllowedError(f"{entity.label} is not bound here.")
            self._rights.require_steward(caller, place, f"{entity.label} is not bound here.")

    def _require_free_name(
        self, name: str, place: Place, caller: Caller, own_id: int | None = None
    ) -> None:
        """The model tells speakers apart by their names alone."""
        here = set(covering(place))
        for other in self._cast.entities:
            others = (each for each in other.bindings if each.player != caller.author.slug)
            is_here = any(replace(each, player="") in here for each in others)
            if is_here and other.id != own_id and look_alike(other.name, name):
                raise NotAllowedError("Someone here goes by that name already. Choose another.")


def binding_at(reach: Reach, place: Place, player: str = "") -> Binding:
    if reach is Reach.CHANNEL:
        return Binding(reach, place.id, player)
    if reach is Reach.EVERYWHERE and player:
        return Binding(reach, 0, player)
    if reach is Reach.EVERYWHERE:
        raise NotAllowedError("Only a persona can go everywhere. Choose a channel or a server.")
    if place.server_id is None:
        raise NotAllowedError("This is not in a server.")
    return Binding(reach, place.server_id, player)


def _with(entity: Entity, binding: Binding) -> Entity:
    return entity.with_details(bindings=list(map(str, dict.fromkeys((*entity.bindings, binding)))))


def _without(binding: Binding) -> Callable[[Entity], Entity]:
    return lambda now: now.with_details(bindings=[str(x) for x in now.bindings if x != binding])


def _whose(binding: Binding, place: Place) -> str:
    is_parent = binding.reach is Reach.CHANNEL and binding.id != place.id
    return "parent channel" if is_parent else binding.reach
