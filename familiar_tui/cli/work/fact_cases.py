"""`familiar facts try --json`: a case on each line in, and its result on each line out."""

import json
from collections.abc import Iterable
from datetime import datetime
from random import Random
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from familiar_engine.facts import (
    Channel,
    Outcome,
    People,
    Said,
    Server,
    Situation,
    Speaker,
    compile_sheet,
)
from familiar_tui.cli.common import notice, result

_CHANCE = Random()


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None}


class _Earlier(_Record):
    author: str
    content: str
    kind: Speaker = Speaker.USER


class _Time(_Record):
    hour: int | None = Field(None, ge=0, le=23)
    is_day: bool = False
    is_night: bool = False


class _Passed(_Record):
    """What goes into a situation under the same name."""

    author: str = ""
    content: str = ""
    mentioned: bool = False
    replied: bool = False
    replied_to: str = ""
    is_forward: bool = False
    silent: bool = False
    is_self: bool = False
    interaction_type: str = ""
    response_ms: float = 0
    idle_ms: float = 0
    unread_count: float = 0
    retry_ms: float = 0
    channel: Channel = Channel()
    server: Server = Server()
    chars: tuple[str, ...] = ()
    responding: tuple[str, ...] = ()
    model: str = ""


class _Context(_Passed):
    char: str = ""
    is_hologram: bool = False
    keywords: tuple[str, ...] = ()
    keyword_match: bool = False
    history: tuple[_Earlier, ...] = ()
    time: _Time | None = None
    now: datetime | None = None
    entities: dict[int, str] | None = None
    seed: int | None = None

    def situation(self) -> Situation:
        return Situation(
            name=self.char,
            speaker=Speaker.CHARACTER if self.is_hologram else Speaker.USER,
            keywords=("/^/",) if self.keyword_match else self.keywords,
            history=[Said(it.author, it.content, it.kind) for it in self.history],
            now=self._moment(),
            entity_name=self.entities.get if self.entities else None,
            random=_CHANCE if self.seed is None else Random(self.seed),
            **{name: value for name, value in vars(self).items() if name in _PASSED},
        )

    def _moment(self) -> datetime:
        now = self.now or datetime.now().astimezone()
        if self.time:
            by_light = 12 if self.time.is_day else 0
            now = now.replace(hour=by_light if self.time.hour is None else self.time.hour)
        return now if now.tzinfo else now.astimezone()


_PASSED = frozenset(_Passed.model_fields)


class _Case(_Record):
    facts: list[str]
    context: _Context = _Context()


def answer_cases(lines: Iterable[bytes]) -> bool:
    """False if some line was no case. It gets a result too, so that lines and results pair up."""
    all_read = True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            case = _Case.model_validate(json.loads(line))
            situation = case.context.situation()
        except (ValueError, OverflowError, RecursionError) as error:
            notice(f"Line {number} is not a case: {_cause(error)}")
            result('{"error": true}')
            all_read = False
            continue
        outcome = compile_sheet("\n".join(case.facts)).evaluate(situation)
        if outcome.failure:
            notice(f"Case {number}: {outcome.failure}")
        result(json.dumps(_described(outcome)))
    return all_read


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not JSON at column {error.pos + 1}; write one whole object on each line"
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    if not first["loc"]:
        return "write an object with facts and context"
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"


def _described(outcome: Outcome) -> dict[str, Any]:
    if outcome.failure:
        return {"error": True}
    stream, allowed, is_locked = outcome.stream, outcome.permissions, "locked" in outcome.set_on
    locks = {"entity": is_locked, "facts": list(dict.fromkeys(outcome.locked_facts))}
    if_set = {
        "retry_ms": outcome.retry_ms,
        "stream": stream and {"mode": stream.mode, "delimiters": stream.delimiters or None},
        "freeform": outcome.freeform or None,
        "model": outcome.model,
        "context": outcome.context and outcome.context.expression,
        "strip": outcome.strip,
        "thinking": outcome.thinking,
        "collapse": None if outcome.collapse is None else sorted(outcome.collapse),
        "safety": outcome.safety or None,
        "avatar": outcome.avatar,
        "voice": outcome.voice,
        "memory": outcome.memory,
        "locked": locks if is_locked or outcome.locked_facts else None,
        "references": outcome.references or None,
        "edit": _listed(allowed.edit),
        "view": _listed(allowed.view),
        "use": _listed(allowed.use),
        "blacklist": _listed(allowed.blacklist),
    }
    always = {"facts": outcome.facts, "respond": outcome.respond}
    return always | {key: value for key, value in if_set.items() if value is not None}


def _listed(people: People | None) -> list[str] | None:
    if people is None:
        return None
    return ["@everyone"] * people.everyone + sorted(people.usernames | people.ids)
