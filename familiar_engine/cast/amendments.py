"""What tools changed is laid over a sheet, for each audience as far as it may know."""

from collections.abc import Iterable

from familiar_engine.facts import Sheet
from familiar_engine.store.cast import Amendment


def amended(sheet: Sheet, amendments: Iterable[Amendment]) -> str:
    """Lines keep their numbers. A fact that someone has since rewritten or locked is theirs."""
    lines = [line.text for line in sheet.lines]
    places: dict[str, list[int]] = {}
    for index, line in enumerate(sheet.lines):
        if line.is_plain:
            places.setdefault(line.body, []).append(index)
    changed: dict[int, str] = {}
    for each in amendments:
        if each.before:
            indices = places.pop(each.before, [])
        else:
            indices = [] if each.after in places else [len(lines) + each.id]
        if indices and each.after:
            places.setdefault(each.after, []).extend(indices)
        changed |= dict.fromkeys(indices, each.after)
    allowed = {
        index: fact for index, fact in changed.items() if not fact or not sheet.refusal(fact)
    }
    added = [fact for index, fact in allowed.items() if fact and index >= len(lines)]
    kept = [allowed.get(index, line) for index, line in enumerate(lines)]
    return "".join(f"{line}\n" for line in (*kept, *added))


def with_dependents(gone: Iterable[Amendment], among: Iterable[Amendment]) -> set[int]:
    """The ids of those, and of each later change to a fact that one of them wrote."""
    ids, written = {each.id for each in gone}, set()
    for each in among:
        if each.id in ids or (each.before and (each.entity_id, each.before) in written):
            ids.add(each.id)
            written.add((each.entity_id, each.after))
    return ids
