"""What tools changed is laid over a sheet, for each audience as far as it may know."""

from collections.abc import Iterable

from familiar_engine.facts import Sheet
from familiar_engine.store.cast import Amendment


def amended(sheet: Sheet, amendments: Iterable[Amendment]) -> str:
    """Lines keep their numbers. A fact that someone has since rewritten or locked is theirs."""
    lines = [line.text for line in sheet.lines]
    changeable = {index: line.body for index, line in enumerate(sheet.lines) if line.is_plain}
    for each in amendments:
        if each.after and sheet.refusal(each.after):
            continue
        if each.before:
            indices = [index for index, fact in changeable.items() if fact == each.before]
        elif each.after in changeable.values():
            continue
        else:
            indices = [len(lines)]
            lines.append("")
        for index in indices:
            lines[index] = changeable[index] = each.after
    return "".join(f"{line}\n" for line in lines)


def with_dependents(gone: Iterable[Amendment], among: Iterable[Amendment]) -> set[int]:
    """The ids of those, and of each later change to a fact that one of them wrote."""
    ids, written = {each.id for each in gone}, set()
    for each in among:
        if each.id in ids or (each.before and (each.entity_id, each.before) in written):
            ids.add(each.id)
            written.add((each.entity_id, each.after))
    return ids
