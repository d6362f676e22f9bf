"""Between a V3 lorebook's settings and ours, in both directions."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from familiar_engine.cards.account import Account
from familiar_engine.cards.book import is_on
from familiar_engine.cards.decorators import without_decorators
from familiar_engine.cards.json_text import Json
from familiar_engine.config.ids import id_for
from familiar_engine.config.schema import Model
from familiar_engine.memory.lore.books import BookSettings, Entry, Rules
from familiar_engine.memory.lore.patterns import faults_in

# Our names for V3's fields, and for those that SillyTavern keeps in `extensions`.
_BOOK_FIELDS = {
    "name": "name",
    "scan_depth": "scan_depth",
    "token_budget": "token_budget",
    "recursive": "recursive_scanning",
}
_FIELDS = {
    "title": "comment",
    "order": "insertion_order",
    **{key: key for key in ("keys", "enabled", "constant", "secondary_keys", "priority")},
    "case_sensitive": "case_sensitive",
}
_EXTENSIONS = {
    "whole_words": "match_whole_words",
    "only_recursion": "delay_until_recursion",
    "groups": "group",
    **{key: key for key in ("case_sensitive", "scan_depth", "sticky", "probability", "depth")},
    **{key: key for key in ("group_weight", "group_override")},
    **{key: key for key in ("exclude_recursion", "prevent_recursion")},
}
# SillyTavern numbers these.
ROLES = ("system", "user", "assistant")
_NUMBERED = {
    "role": ("role", ROLES),
    "secondary_logic": ("selectiveLogic", ("any", "not_all", "none", "all")),
    "position": (
        "position",
        (
            *("before_persona", "after_persona", "notes", "notes"),
            *("depth", "before_examples", "after_examples"),
        ),
    ),
}
_NO_EFFECT = ("cooldown", "delay", "vectorized", "use_group_scoring", "automation_id", "triggers")
_LONGEST_SLUG = 40


def settings_in(book: Json, account: Account) -> BookSettings:
    return salvaged(BookSettings, _picked(book, _BOOK_FIELDS), "the lorebook's", account)


def entry_in(entry: Json, number: int, account: Account) -> Entry:
    text, decorated = without_decorators(entry["content"], account)
    values = _plain_rules(entry, account) | decorated | {"number": number}
    values["enabled"] &= entry["enabled"]
    rules = salvaged(Rules, values, "a lore entry's", account)
    if text and rules.enabled and not rules.keys and not rules.constant:
        account.dropped["a lore entry with no keys: it is kept, but never fires"] += 1
    account.dropped.update(faults_in(rules))
    slug = id_for(rules.title or "".join(rules.keys[:1]))[:_LONGEST_SLUG].strip("-")
    return Entry(f"{number:04}-{slug or 'entry'}", rules, text)


def v3_settings(settings: BookSettings, original: Json) -> Json:
    """The original, with whatever has been changed since."""
    before = settings_in(original, Account())
    changed = (key for key in _BOOK_FIELDS if getattr(before, key) != getattr(settings, key))
    edits = {_BOOK_FIELDS[key]: getattr(settings, key) for key in changed}
    return (original or {"extensions": {}}) | edits


def v3_entry(rules: Rules, text: str, original: Json | None) -> Json:
    """An entry that has not been edited goes out as it came."""
    if original:
        before = entry_in(original, rules.number, Account())
        if (before.rules.model_dump(), before.text) == (rules.model_dump(), text):
            return original
    values = {key: whole(each) for key, each in rules.model_dump().items()}
    extensions = {theirs: values[ours] for ours, theirs in _EXTENSIONS.items()}
    extensions |= {theirs: names.index(values[ours]) for ours, (theirs, names) in _NUMBERED.items()}
    extensions |= {"group": ", ".join(rules.groups), "useProbability": True}
    decorators = [
        f"@@{name} {','.join(values[name])}"
        for name in ("additional_keys", "exclude_keys")
        if values[name]
    ]
    kept = {key: each for key, each in (original or {}).items() if key not in _FIELDS.values()}
    return {
        "use_regex": False,
        **kept,
        **{theirs: values[ours] for ours, theirs in _FIELDS.items() if values[ours] is not None},
        "content": "\n".join([*decorators, text]),
        "selective": bool(rules.secondary_keys),
        "position": "before_char" if rules.position == "before_persona" else "after_char",
        "extensions": kept.get("extensions", {}) | extensions,
    }


def salvaged(model: type[Model], values: Json, whose: str, account: Account) -> Model:
    """A value that makes no sense gives way to the default."""
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        unusable = {str(error["loc"][0]) for error in failure.errors()}
    account.repaired.update(f"{whose} {key} made no sense, and is the default" for key in unusable)
    return model.model_validate({key: values[key] for key in values.keys() - unusable})


def named(value: Any, names: tuple[str, ...]) -> Any:
    """What one of SillyTavern's numbers stands for."""
    return dict(zip(map(str, range(len(names))), names, strict=True)).get(str(whole(value)), value)


def whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _plain_rules(entry: Json, account: Account) -> Json:
    extensions = entry["extensions"]
    values = _picked(entry, {"title": "name"}) | _picked(entry, _FIELDS)
    if str(entry.get("position")).lower().startswith("before"):
        values["position"] = "before_persona"
    values |= _picked(extensions, _EXTENSIONS)
    for ours, (theirs, names) in _NUMBERED.items():
        if extensions.get(theirs) is not None:
            values[ours] = named(extensions[theirs], names)
    values["only_recursion"] = is_on(values.get("only_recursion"))
    # Where the switch is missing, the field that it governs is meant to count.
    if not is_on(entry.get("selective", True)):
        values.pop("secondary_keys", None)
    if not is_on(extensions.get("useProbability", True)):
        values.pop("probability", None)
    for key in _NO_EFFECT:
        if is_on(extensions.get(key)):
            account.dropped[f"a lore entry's {key}, which has no effect here"] += 1
    return values


def _picked(fields: Json, names: Mapping[str, str]) -> Json:
    return {
        ours: fields[theirs]
        for ours, theirs in names.items()
        if fields.get(theirs) not in (None, "")
    }
