"""Which entities a caller may name, and what they may do with one."""

import re
from enum import StrEnum

from familiar_engine.cast import access
from familiar_engine.cast.cast import Cast
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.config.profile import Profile
from familiar_engine.conversation.permissions import is_operator, is_welcome, require_steward
from familiar_engine.domain.chat import Caller, Place
from familiar_engine.domain.errors import NotAllowedError

_ID = re.compile(r"#?([0-9]{1,9})|.*\[([0-9]{1,9})\]")


class Right(StrEnum):
    VIEW = "view"
    EDIT = "edit"
    OWN = "own"
    USE = "use"


class Rights:
    """With no `caller`, it is the operator at the panel who asks."""

    def __init__(self, cast: Cast, profile: Profile) -> None:
        self._cast = cast
        self._profile = profile

    def is_operator(self, caller: Caller | None) -> bool:
        return caller is None or is_operator(self._profile, caller)

    def has(self, caller: Caller | None, right: Right, entity: Entity) -> bool:
        if not caller or self.is_operator(caller):
            return True
        match right:
            case Right.VIEW:
                return access.may_view(caller, entity)
            case Right.EDIT:
                return access.may_edit(caller, entity)
            case Right.USE:
                return access.may_use(caller, entity)
            case Right.OWN:
                return access.owns(caller.author, entity)

    def require(self, caller: Caller | None, right: Right, entity: Entity | None) -> Entity:
        if not entity:
            raise NotAllowedError("That entity has been deleted.")
        if self.has(caller, right, entity):
            return entity
        if right is Right.OWN:
            raise NotAllowedError(f"Only its owner can do that with {entity.label}.")
        who = "Its owner" if entity.owner else "An operator"
        raise NotAllowedError(f"You may not {right} {entity.label}. {who} can let you.")

    def require_steward(self, caller: Caller, place: Place, hint: str) -> None:
        """`hint` is for a member who may have meant something else."""
        try:
            require_steward(self._profile, caller, place)
        except NotAllowedError as error:
            is_member = is_welcome(self._profile, place)
            raise NotAllowedError(f"{error} {hint}" if is_member else str(error)) from None

    def present(self, caller: Caller, place: Place) -> list[Entity]:
        """The familiar, those who are bound here, and the caller's persona."""
        persona = self._cast.persona_of(caller.author, place)
        return [self._cast.familiar, *self._cast.bound_in(place), *filter(None, [persona])]

    def known_to(self, caller: Caller, place: Place) -> list[Entity]:
        """Those present first. Of any other entity, not even the name is given away."""
        every = self._cast.entities
        if not self.is_operator(caller) and not is_welcome(self._profile, place):
            return [each for each in every if access.owns(caller.author, each)]
        visible = [each for each in every if self.has(caller, Right.VIEW, each)]
        return list({each.id: each for each in (*self.present(caller, place), *visible)}.values())

    def find(self, typed: str, caller: Caller, place: Place) -> Entity:
        """By its name or its id. Of namesakes, one who is present is meant."""
        typed, known = " ".join(typed.split()), self.known_to(caller, place)
        numbered = _ID.fullmatch(typed)
        id = int(numbered[1] or numbered[2]) if numbered else None
        found = [each for each in known if each.id == id] or [
            each for each in known if each.name.casefold() == typed.casefold()
        ]
        if not found:
            raise NotAllowedError("There is no such entity that you may see. Pick from the list.")
        found = [each for each in found if each in self.present(caller, place)] or found
        if found[1:]:
            ids = ", ".join(str(each.id) for each in found[:20])
            raise NotAllowedError(f"Several entities have that name. Give its id: {ids}.")
        return found[0]


def require_not_familiar(entity: Entity, done: str) -> None:
    if entity.id == FAMILIAR:
        raise NotAllowedError(f"{entity.name} is the familiar itself, and cannot be {done}.")
