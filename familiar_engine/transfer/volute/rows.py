"""A mind's schedules and routing rules, as rows of character.toml."""

import re
from fnmatch import fnmatchcase
from typing import Any

from familiar_engine.config.rhythm_settings import NEW_THREAD
from familiar_engine.transfer.report import Report
from familiar_engine.transfer.volute.source import Keys

Values = dict[str, Any]

_SCHEDULE = {
    "id": "id",
    "enabled": "enabled",
    "cron": "cron",
    "fireAt": "fire_at",
    "channel": "channel",
    "message": "message",
    "messages": "messages",
    "script": "script",
    "thread": "thread",
    "whileSleeping": "while_sleeping",
}
_RULE = {"sender": "sender", "isDM": "is_dm", "participants": "participants", "mode": "mode"}
_BATCH = {
    "debounce": "batch_debounce_s",
    "maxWait": "batch_max_wait_s",
    "triggers": "batch_triggers",
}
_THREAD = {
    "instructions": "instructions",
    "interrupt": "interrupt",
    "rateLimit.max": "rate_limit_max",
    "rateLimit.windowMinutes": "rate_limit_window_minutes",
}
_USUAL_BATCH = {"batch_debounce_s": 5}
_DISCORD = "discord:"


def schedule_of(keys: Keys, number: str, report: Report) -> Values:
    row = {"id": f"schedule-{number}"} | _renamed(keys, _SCHEDULE)
    if "thread" in row:
        row["thread"] = _thread_name(row["thread"])
    if row.get("script", "") != "":
        row["enabled"] = False
        report.changed.append(
            f"The schedule {row['id']} runs a script, so it is switched off. Read the script, "
            "then switch it on in the Rhythm pane."
        )
    report.left_out += keys.unread()
    return row


def is_on_discord(channel: object) -> bool:
    return str(channel).strip().lower().startswith(_DISCORD) or channel == "*"


class Rules:
    def __init__(self, file: Keys, report: Report) -> None:
        self._report = report
        self._default = str(file.take("default") or "main")
        self._threads = {
            name: self._manner(keys)
            for table in ("threads", "sessions")
            for name, keys in file.take_all(table, report.left_out)
        }
        self._used: set[str] = set()

    @property
    def unused_threads(self) -> list[str]:
        return [name for name in self._threads if name not in self._used]

    def route_of(self, rule: Keys) -> Values:
        """Raises ValueError if it has a condition that cannot be kept, since it would widen."""
        row = _renamed(rule, _RULE)
        row |= _where(rule.take("channel"), row)
        if kind := rule.take("senderKind"):
            if str(kind).strip().lower() != "human":
                raise ValueError(f"there are no senders of the kind {kind} here")
            row["sender_kind"] = "human"
        if rule.take("destination") == "file":
            raise ValueError("messages cannot be routed to a file")
        thread = str(rule.take("thread") or rule.take("session") or self._default)
        row |= _batch(rule, "batch")
        if rule.left:
            raise ValueError(f"nothing here matches its {', '.join(rule.left)}")
        if thread != self._default:
            row["thread"] = _thread_name(thread)
        if fit := next((each for each in self._threads if fnmatchcase(thread, each)), None):
            self._used.add(fit)
            row |= self._threads[fit]
        return row or {"mode": "auto"}

    def _manner(self, thread: Keys) -> Values:
        row = _renamed(thread, _THREAD)
        mode = thread.take("delivery.mode") or thread.take_unless_table("delivery")
        if mode == "batch":
            row |= _USUAL_BATCH | _renamed(thread, _within("delivery", _BATCH))
        elif mode == "defer":
            row["mode"] = "mention"
            self._report.changed.append(
                f"{thread.label}delivery: what it deferred is answered only if addressed"
            )
        elif mode not in (None, "immediate"):
            self._report.left_out.append(f"{thread.label}delivery: nothing here matches it")
        self._report.left_out += thread.unread()
        return row


def _renamed(keys: Keys, names: dict[str, str]) -> Values:
    taken = {ours: keys.take(theirs) for theirs, ours in names.items()}
    return {key: value for key, value in taken.items() if value is not None}


def _within(table: str, names: dict[str, str]) -> dict[str, str]:
    return {f"{table}.{theirs}": ours for theirs, ours in names.items()}


def _where(channel: object, row: Values) -> Values:
    if not channel:
        return {}
    if not is_on_discord(channel):
        raise ValueError(f"{channel} is not on Discord")
    name = str(channel).strip()[len(_DISCORD) :] or "*"
    is_a_person = not re.search(r"[/*]", name) and not name.isdecimal()
    if is_a_person:
        return {"is_dm": True, "sender": row.get("sender", name.removeprefix("@"))}
    return {"channel": name}


def _batch(keys: Keys, key: str) -> Values:
    """From an object, or a number of minutes."""
    minutes = keys.take_unless_table(key)
    if isinstance(minutes, int | float) and minutes:
        return {"batch_debounce_s": minutes * 60, "batch_max_wait_s": minutes * 60}
    if minutes:
        raise ValueError(f"its {key} is neither an object nor a number")
    row = _renamed(keys, _within(key, _BATCH))
    return _USUAL_BATCH | row if row else {}


def _thread_name(name: object) -> str:
    if name == NEW_THREAD:
        return NEW_THREAD
    return re.sub(r"(\$\{(?:sender|channel)\})|[^\w.:-]", lambda it: it[1] or "-", str(name))
