"""Who may do what with an entity. Operators and its owner may do anything."""

from familiar_engine.cast.entity import Entity
from familiar_engine.domain.chat import Author, Caller
from familiar_engine.facts import Permissions


def owns(author: Author, entity: Entity) -> bool:
    return entity.details.owner == author.slug


def may_view(caller: Caller, entity: Entity) -> bool:
    return owns(caller.author, entity) or entity.sheet.permissions.may_view(caller)


def may_edit(caller: Caller, entity: Entity) -> bool:
    return owns(caller.author, entity) or entity.sheet.permissions.may_edit(caller)


def may_use(caller: Caller, entity: Entity, permissions: Permissions | None = None) -> bool:
    return owns(caller.author, entity) or (permissions or entity.sheet.permissions).may_use(caller)


def may_play(author: Author, entity: Entity) -> bool:
    """A persona's facts can be coaxed out of the model, so its player must be free to read them."""
    return may_view(Caller(author), entity) and may_use(Caller(author), entity)
