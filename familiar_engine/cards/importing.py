"""Importing a card or a lorebook. The shell and the picker both come here. All of it blocks."""

from familiar_engine.cards.card import tables_in
from familiar_engine.cards.parcel import Parcel, main_icon
from familiar_engine.cards.plan import Plan, is_blank
from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.ids import id_for
from familiar_engine.domain.errors import FileError


def home_for(data: DataFolder, parcel: Parcel, named: str | None) -> FamiliarFolder | None:
    """The familiar to import into, or None if the card is to make a new one.

    With no name given, a card never replaces a different character.
    """
    if not parcel.card:
        return data.open(named)
    if named:
        return data.installed_as(named.strip())
    installed = data.installed()
    namesakes = [each for each in installed if _is_called(each, parcel.name)]
    if namesakes:
        return min(namesakes, key=lambda each: each.id != id_for(parcel.name))
    return installed[0] if len(installed) == 1 and is_blank(installed[0]) else None


def free_id(data: DataFolder, name: str) -> str:
    stem = id_for(name)[:40].strip("-") or "familiar"
    ids = (stem, *(f"{stem}-{number}" for number in range(2, len(data.installed()) + 3)))
    return next(each for each in ids if data.is_free(each))


def create_from(data: DataFolder, familiar_id: str, parcel: Parcel) -> Plan:
    """The familiar appears whole or not at all."""
    if not parcel.card:
        fix = "is a lorebook, not a card. Add it to a familiar with `familiar import`"
        raise FileError(parcel.path, "", fix)
    with data.creating(familiar_id) as draft:
        plan = Plan(draft, parcel)
        plan.carry_out()
    plan.folder = data.open(familiar_id)
    return plan


def outcome_of(plan: Plan) -> str:
    parcel, familiar_id = plan.parcel, plan.folder.id
    if not plan.is_needed:
        what = "card" if parcel.card else "lorebook"
        return (
            f"Imported nothing new: {familiar_id} has this {what} already. "
            "Any edits that you have made to it stay."
        )
    if not parcel.card:
        return f"Imported the lorebook {parcel.name} into {familiar_id}.\n\n{plan.account}"
    icon = main_icon(parcel.card)
    if unused := sum(each is not icon for each in tables_in(parcel.card, "assets")):
        plan.account.dropped["an asset other than its picture, which stays in card/"] = unused
    if icon and not parcel.picture:
        plan.account.dropped["its picture, which is not in the file"] = 1
    what = f"{parcel.name}, a {parcel.version} card,"
    return f"Imported {what} into {familiar_id}.\n\n{plan.account}"


def _is_called(folder: FamiliarFolder, name: str) -> bool:
    try:
        return folder.read_name().casefold() == name.casefold()
    except FileError:
        return False
