"""How entities are shown on Discord, always to the caller alone."""

from collections.abc import Iterator, Sequence

from familiar_engine.cast.bindings import Reach, covering
from familiar_engine.cast.cast import Cast
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.domain.chat import Audience, Caller, Place
from familiar_engine.facts import Problem
from familiar_engine.platforms.discord.commands.answers import as_text

_PROBLEMS_SHOWN = 8


def heading(cast: Cast, entity: Entity, caller: Caller, place: Place) -> str:
    """Other channels and other players are only counted: the caller may not know of them."""
    owner = entity.owner
    notes = [f"owned by <@{owner.author.user_id}>" if owner else "the operator's"]
    if entity.id != FAMILIAR:
        bound = [each for each in entity.bindings if not each.player]
        here = [each for each in bound if each in covering(place)]
        notes += [
            f"bound to <#{x.id}>" if x.reach is Reach.CHANNEL else "bound to this server"
            for x in here
        ]
        if elsewhere := len(bound) - len(here):
            notes.append(f"{elsewhere} bound elsewhere")
    if cast.persona_of(caller.author, place) is entity:
        notes.append("your persona here")
    return f"**{as_text(entity.name)}** · id {entity.id} · {' · '.join(notes)}"


def sheet_as_known(cast: Cast, entity: Entity, audience: Audience) -> str:
    sheet = cast.amendments.sheet_for(entity, audience)
    facts = sheet.text.rstrip() or "(no facts yet)"
    failure = cast.last_failure(entity, audience)
    failed = _listed("It stayed silent when this failed", [str(failure)] if failure else [])
    return "\n".join([facts, *_listed("Memories", entity.memories), *failed])


def listed_problems(problems: Sequence[Problem]) -> str:
    lines = [f"{'warning' if x.is_warning else 'error'}: {x}"[:200] for x in problems]
    if more := lines[_PROBLEMS_SHOWN:]:
        return "\n".join([*lines[:_PROBLEMS_SHOWN], f"and {len(more)} more"])
    return "\n".join(lines)


def _listed(title: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        yield f"\n{title}:"
        yield from (f"- {each}" for each in items)
