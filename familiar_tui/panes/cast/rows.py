"""How the Cast pane words bindings and changes."""

from difflib import unified_diff

from textual.content import Content

from familiar_engine.cast.bindings import Binding, Reach
from familiar_engine.cast.cast import BY_FILE, BY_PANEL
from familiar_engine.cast.entity import Entity
from familiar_engine.cast.undoing import told
from familiar_engine.engine import Engine
from familiar_engine.store.cast import REVISIONS_KEPT, Amendment, Revision
from familiar_tui.widgets.rows import Column
from familiar_tui.widgets.text import MUTED, one_line, plain

Change = Revision | Amendment

CHANGE_COLUMNS = (
    Column(width=12, needs=70),
    Column(share=2, most=24),
    Column(share=2, most=24),
    Column(share=5),
)
_DIFF_LINES = 10


async def latest_changes(engine: Engine) -> list[Change]:
    """To any entity, newest first."""
    cast = engine.cast
    amendments = [
        x for each in cast.entities for x in cast.amendments.of(each.id)[-REVISIONS_KEPT:]
    ]
    amendments.sort(key=lambda each: -each.id)
    changes: list[Change] = [*amendments, *await cast.changes.revisions()]
    return sorted(changes, key=lambda each: each.at, reverse=True)


def change_cells(engine: Engine, change: Change) -> list[Content]:
    is_undone = isinstance(change, Amendment) and change.is_undone
    return [
        plain(f"{change.at.astimezone(engine.settings.zone):%d %b %H:%M}", MUTED),
        one_line(name_in(engine, change)),
        one_line(_hand(engine, change), MUTED),
        one_line(told(change), f"strike {MUTED}" if is_undone else ""),
    ]


def name_in(engine: Engine, change: Change) -> str:
    if entity := engine.cast.by_id(change.entity_id):
        return entity.name
    state = (change.after or change.before) if isinstance(change, Revision) else None
    return str(state["name"]) if state else f"entity {change.entity_id}"


def at_length(engine: Engine, change: Change) -> str:
    words = f"{name_in(engine, change)}: {told(change)} ({_hand(engine, change)})"
    if isinstance(change, Amendment):
        return words
    old, new = (
        [*state["text"].splitlines(), *state["memories"]] if state else []
        for state in (change.before, change.after)
    )
    lines = [line[:80] for line in list(unified_diff(old, new, n=0))[2:] if line[0] != "@"]
    more = [f"and {len(lines) - _DIFF_LINES} more lines"] if lines[_DIFF_LINES:] else []
    return "\n".join([words, *([""] if lines else []), *lines[:_DIFF_LINES], *more])


def binding_label(engine: Engine, binding: Binding) -> str:
    places = engine.places_in_sight().values()
    if binding.reach is Reach.CHANNEL:
        names = (each.label for each in places if each.id == binding.id)
    else:
        names = (
            f"all {x.server_name}" for x in places if x.server_id == binding.id and x.server_name
        )
    is_everywhere = binding.reach is Reach.EVERYWHERE
    where = "everywhere" if is_everywhere else next(names, f"{binding.reach} {binding.id}")
    return f"{_person(engine, binding.player)}, {where}" if binding.player else where


def ownership(engine: Engine, entity: Entity) -> str:
    if entity.owner:
        return f"owned by {entity.details.owner_username or _person(engine, entity.details.owner)}"
    return "yours" if engine.cast.is_trusted(entity) else "yours, edited by others"


def _hand(engine: Engine, change: Change) -> str:
    if isinstance(change, Amendment):
        return f"model, {engine.audiences.label(change.room)}"
    hands = {BY_PANEL: "you", BY_FILE: "in the file"}
    return hands.get(change.made_by) or change.maker_name or _person(engine, change.made_by)


def _person(engine: Engine, slug: str) -> str:
    """Someone who has never spoken may still be known as an owner."""
    if (name := engine.mind.people.name_of(slug)) != slug:
        return name
    owned = (each.details for each in engine.cast.entities if each.details.owner == slug)
    return next((each.owner_username for each in owned), "") or slug
