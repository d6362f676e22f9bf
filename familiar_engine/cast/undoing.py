"""What a revision did, in words, and how to take it back."""

from collections import Counter

from familiar_engine.cast.entity import Entity
from familiar_engine.domain.errors import NotAllowedError
from familiar_engine.store.cast import Amendment, Revision

_WRITTEN = ("text", "name", "memories", "owner")
_NOUNS = {"text": "sheet", "trusted": "trust"}


def undone(revision: Revision, now: Entity | None) -> Entity | None:
    """Later changes to other parts of the entity stay."""
    before, after = revision.before, revision.after
    if not after and not now and before:
        return Entity.from_state(revision.entity_id, before)
    if not after or not now:
        raise NotAllowedError("It has been deleted or restored since. Undo that first.")
    state = now.state()
    touched = [key for key in _WRITTEN if not before or before[key] != after[key]]
    if stale := [_NOUNS.get(key, key) for key in touched if state[key] != after[key]]:
        raise NotAllowedError(f"Its {stale[0]} changed again after that. Undo that first.")
    if not before:
        return None
    state |= {key: before[key] for key in before if before[key] != after[key]}
    added = set(after["bindings"]) - set(before["bindings"])
    restored = [each for each in before["bindings"] if each not in after["bindings"]]
    kept = [each for each in now.details.bindings if each not in added]
    state["bindings"] = list(dict.fromkeys(kept + restored))
    state["trusted"] = now.details.trusted
    if touched or before["trusted"] != after["trusted"]:
        is_as_it_was = all(state[key] == before[key] for key in _WRITTEN)
        state["trusted"] = before["trusted"] and (is_as_it_was or now.details.trusted)
    return Entity.from_state(now.id, state)


def told(change: Revision | Amendment) -> str:
    if isinstance(change, Amendment):
        if change.before and change.after:
            return f"changed “{change.before}” to “{change.after}”"
        return f"added “{change.after}”" if change.after else f"removed “{change.before}”"
    before, after = change.before, change.after
    if not before or not after:
        return "created" if after else "deleted"
    parts = []
    for key in (*_WRITTEN, "bindings", "trusted"):
        if key == "text" and before[key] != after[key]:
            old, new = (Counter(state[key].splitlines()) for state in (before, after))
            parts.append(f"sheet +{(new - old).total()} -{(old - new).total()}")
        elif before[key] != after[key]:
            parts.append(_NOUNS.get(key, key))
    return ", ".join(parts) or "owner's roles"
