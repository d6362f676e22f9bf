"""The macros that are not expressions."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import TypeAlias

from familiar_engine.facts.expressions.dates import CLOCK_FORMATS, duration
from familiar_engine.facts.expressions.names import bound_names, recent, transcript
from familiar_engine.facts.expressions.scope import Scope
from familiar_engine.facts.problems import FactError
from familiar_engine.facts.situation import Speaker

Expand: TypeAlias = Callable[[Scope], str]

MAX_BLANKS = 1000


def _clock(spell: Callable[[datetime], str]) -> Expand:
    return lambda scope: spell(scope.situation.now)


def _last(*speakers: Speaker) -> Expand:
    return lambda scope: transcript(scope, recent(scope, 1, lambda said: said.speaker in speakers))


def _others(scope: Scope) -> str:
    situation = scope.situation
    return ", ".join([name for name in situation.chars if name != situation.name])


HISTORY_MACROS: dict[str, Expand] = {
    "lastmessage": _last(*Speaker),
    "lastusermessage": _last(Speaker.USER),
    "lastcharmessage": _last(Speaker.CHARACTER, Speaker.BOT),
}
NAMED_MACROS: dict[str, Expand] = {
    "char": lambda scope: scope.situation.name,
    "user": lambda scope: scope.situation.user,
    "group": lambda scope: ", ".join(bound_names(scope.situation)),
    "charifnotgroup": lambda scope: scope.situation.name if len(scope.situation.chars) < 2 else "",
    "notchar": _others,
    "groupnotmuted": lambda scope: ", ".join(scope.situation.responding or [scope.situation.name]),
    "model": lambda scope: scope.model,
    "maxprompt": lambda scope: scope.context,
    "idle_duration": lambda scope: duration(scope.situation.idle_ms),
    **{name.removesuffix("_str"): _clock(spell) for name, spell in CLOCK_FORMATS.items()},
    **HISTORY_MACROS,
}


def blanks(blank: str, count: str) -> str:
    if not re.fullmatch("[0-9]{1,4}", count) or int(count) > MAX_BLANKS:
        raise FactError(f"give a count from 0 to {MAX_BLANKS:,}")
    return blank * int(count)


def entity(id: int) -> Expand:
    def name(scope: Scope) -> str:
        look_up = scope.situation.entity_name
        found = look_up(id) if look_up else None
        if found is None:
            raise FactError(f"there is no entity {id} that this one may see")
        scope.references.append(id)
        return found

    return name
