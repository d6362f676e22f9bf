"""A card joins the cast, or replaces its namesake's sheet."""

import asyncio
from collections.abc import Callable

from familiar_engine.cards.casting import sheet_from
from familiar_engine.cards.difference import between_texts
from familiar_engine.cards.parcel import Parcel
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.cast.names import LONGEST_NAME
from familiar_engine.conversation.cast.editing import CastEditing
from familiar_engine.facts import Kind


async def join_cast(
    editing: CastEditing, parcel: Parcel, confirm: Callable[[list[str]], None]
) -> Entity:
    """`confirm` is shown the difference, and raises to leave things be.

    A namesake keeps its bindings, its memories and its standing directives.
    """
    sheet = await asyncio.to_thread(sheet_from, parcel)
    name = " ".join(parcel.name.replace(":", " ").split())[:LONGEST_NAME].strip()
    # A member's entity is never replaced.
    own = (each for each in editing.cast.entities if each.id != FAMILIAR and not each.owner)
    if not (known := next((each for each in own if each.name.casefold() == name.casefold()), None)):
        return await editing.create(name, sheet)
    lines = await asyncio.to_thread(lambda: known.sheet.lines)
    sheet += "".join(f"{line.text}\n" for line in lines if line.kind is Kind.DIRECTIVE)
    confirm(between_texts(known.label, known.text, sheet))
    await editing.write(known, sheet)
    return known
