"""Creating, changing, giving away and deleting entities, for commands and the panel alike."""

from collections.abc import Callable, Mapping
from functools import partial

from familiar_engine.cast import access
from familiar_engine.cast.cast import BY_PANEL, Cast, Maker
from familiar_engine.cast.entity import Details, Entity
from familiar_engine.cast.names import checked_name, look_alike
from familiar_engine.cast.standing import standing, with_standing
from familiar_engine.cast.undoing import undone
from familiar_engine.config.files import normalise
from familiar_engine.config.model_names import ModelName
from familiar_engine.config.profile import Profile
from familiar_engine.conversation.cast.rights import Right, Rights, require_not_familiar
from familiar_engine.domain.chat import CONSOLE, Caller, Place
from familiar_engine.domain.errors import ChangedMeanwhileError, NotAllowedError
from familiar_engine.domain.text import well_formed
from familiar_engine.facts import compile_sheet
from familiar_engine.facts.sheet import MAX_CHARACTERS
from familiar_engine.store.cast import Amendment, Revision

MOST_OWNED = 25


class CastEditing:
    """With no `caller`, it is the operator at the panel who asks.

    An entity that is passed in is as the caller last saw it. Rights are checked on what is on disk.
    """

    def __init__(self, cast: Cast, profile: Profile) -> None:
        self.cast = cast
        self.rights = Rights(cast, profile)
        self._profile = profile

    async def create(
        self, name: str, text: str = "", caller: Caller | None = None, place: Place = CONSOLE
    ) -> Entity:
        if caller:
            hint = "To make a character of your own, add persona:True."
            self.rights.require_steward(caller, place, hint)
        return await self.add(name, text, caller)

    async def add(self, name: str, text: str, caller: Caller | None) -> Entity:
        """As `create`, for a caller who is known to be allowed."""
        details = Details(name=self._checked_name(name))
        entity = Entity(await self.cast.new_id(), _cleaned(text), details)

        def plan(now: Entity | None) -> Entity:
            if now:
                raise ChangedMeanwhileError
            if not caller or self.rights.is_operator(caller):
                return entity
            self._require_room(caller)
            self._require_sight(caller, entity.text)
            return _given_to(entity, caller)

        await self.cast.revise(entity.id, _hand_of(caller), plan)
        return self.rights.require(None, Right.VIEW, self.cast.by_id(entity.id))

    async def write(
        self, entity: Entity, text: str, caller: Caller | None = None, *, name: str | None = None
    ) -> None:
        def change(now: Entity) -> Entity:
            if text != entity.text:
                if now.text != entity.text:
                    raise ChangedMeanwhileError
                now = now.with_text(_cleaned(text))
            if name is None or name == entity.name:
                return now
            require_not_familiar(now, "renamed here")
            renamed = now.with_details(name=self._checked_name(name))
            if any(look_alike(name, other.name) for other in self.cast.beside(now)):
                raise NotAllowedError(f"Another {renamed.name} is bound beside it.")
            return renamed

        await self._edit(entity, caller, change)

    async def write_memories(self, entity: Entity, text: str, caller: Caller | None = None) -> None:
        def change(now: Entity) -> Entity:
            if now.memories != entity.memories:
                raise ChangedMeanwhileError
            lines = map(str.strip, _cleaned(text).splitlines())
            return now.with_details(memories=list(filter(None, lines)))

        await self._edit(entity, caller, change)

    async def set_directives(
        self, entity: Entity, values: Mapping[str, str], caller: Caller | None = None
    ) -> None:
        """All or none. A blank removes its directive; one that is as it was is left alone."""

        def change(now: Entity) -> Entity:
            for directive, value in values.items():
                if value.strip() != standing(entity.sheet, directive):
                    _require_sound(directive, value)
                    now = now.with_text(_cleaned(with_standing(now.sheet, directive, value)))
            return now

        await self._edit(entity, caller, change)

    async def delete(self, entity: Entity, caller: Caller | None = None) -> None:
        def plan(now: Entity | None) -> None:
            self.rights.require(caller, Right.OWN, now)

        require_not_familiar(entity, "deleted")
        await self.cast.revise(entity.id, _hand_of(caller), plan)

    async def transfer(self, entity: Entity, to: Caller, caller: Caller | None = None) -> None:
        def change(now: Entity) -> Entity:
            if access.owns(to.author, now):
                raise NotAllowedError(f"{now.label} is theirs already.")
            self._require_room(to)
            # Or else a reference that its writer may not follow would open for the new owner.
            self._require_sight(caller, now.text)
            return _given_to(now, to)

        require_not_familiar(entity, "given away")
        await self.change(entity, caller, Right.OWN, change)

    async def adopt(self, entity: Entity) -> None:
        """The operator has read it, makes it theirs, and vouches for every line."""

        def change(now: Entity) -> Entity:
            if now.text != entity.text:
                raise ChangedMeanwhileError
            return now.with_details(owner="", owner_username="", owner_roles=[], trusted=True)

        await self.change(entity, None, Right.OWN, change)

    async def undo(self, change: Revision | Amendment) -> None:
        """Undoing a tool's change twice brings it back."""
        if isinstance(change, Amendment):
            await self.cast.amendments.set_undone([change], not change.is_undone)
        else:
            await self.cast.revise(change.entity_id, BY_PANEL, partial(undone, change))

    async def undo_amendments(
        self, entity: Entity, amendments: list[Amendment], caller: Caller
    ) -> None:
        self.rights.require(caller, Right.EDIT, self.cast.by_id(entity.id))
        await self.cast.amendments.set_undone(amendments, True)

    async def change(
        self,
        entity: Entity,
        caller: Caller | None,
        right: Right | None,
        change: Callable[[Entity], Entity],
    ) -> None:
        def plan(now: Entity | None) -> Entity:
            return change(self.rights.require(caller if right else None, right or Right.OWN, now))

        await self.cast.revise(entity.id, _hand_of(caller), plan)

    async def _edit(
        self, entity: Entity, caller: Caller | None, change: Callable[[Entity], Entity]
    ) -> None:
        def checked(now: Entity) -> Entity:
            after = change(now)
            if after == now or not caller or self.rights.is_operator(caller):
                return after
            old = set(now.text.split("\n"))
            self._require_sight(
                caller, "\n".join(x for x in after.text.split("\n") if x not in old)
            )
            is_owner = access.owns(caller.author, now)
            return _given_to(after, caller) if is_owner else after.with_details(trusted=False)

        await self.change(entity, caller, Right.EDIT, checked)

    def _require_sight(self, caller: Caller | None, text: str) -> None:
        """A reference puts the other sheet before the model, which will recite it if asked."""
        for id in () if self.rights.is_operator(caller) else compile_sheet(text).references:
            to = self.cast.by_id(id)
            if not to or not self.rights.has(caller, Right.VIEW, to):
                raise NotAllowedError(
                    f"Not saved: the sheet refers to entity {id}, and there is none that you may "
                    "view with that id."
                )

    def _require_room(self, owner: Caller) -> None:
        if sum(access.owns(owner.author, each) for each in self.cast.entities) >= MOST_OWNED:
            raise NotAllowedError(f"One person can own {MOST_OWNED} entities at most.")

    def _checked_name(self, typed: str) -> str:
        own = (self.cast.familiar.name, self._profile.settings.profile.display_name)
        return checked_name(typed, own)


def _hand_of(caller: Caller | None) -> Maker:
    return caller.author if caller else BY_PANEL


def _given_to(entity: Entity, owner: Caller) -> Entity:
    return entity.with_details(
        owner=owner.author.slug,
        owner_username=owner.author.username,
        owner_roles=sorted(owner.role_ids),
        trusted=False,
    )


def _cleaned(text: str) -> str:
    text = normalise(well_formed(text)).replace("\0", "").rstrip()
    if len(text) >= MAX_CHARACTERS:
        raise NotAllowedError(f"Not saved: the limit is {MAX_CHARACTERS:,} characters.")
    return f"{text}\n" if text else ""


def _require_sound(directive: str, value: str) -> None:
    alone = compile_sheet(with_standing(compile_sheet(""), directive, value))
    if errors := [each for each in alone.check(ModelName.parse) if not each.is_warning]:
        raise NotAllowedError(f"Not saved: {errors[0].message}")
