"""A mind's settings, under their names here. What cannot be used is listed."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from familiar_engine.cards.picture import PictureError, plain_png
from familiar_engine.config.files import read_text
from familiar_engine.config.model_names import EMBEDDED, ENDPOINT, ModelName
from familiar_engine.config.rhythm_settings import Route, Schedule
from familiar_engine.config.schema import SettingError, find_setting, validate
from familiar_engine.config.settings import Settings
from familiar_engine.config.shaping_settings import Subagent
from familiar_engine.domain.errors import FileError
from familiar_engine.transfer.report import Report
from familiar_engine.transfer.volute.rows import Rules, Values, is_on_discord, schedule_of
from familiar_engine.transfer.volute.source import FILES, Keys, MindFolder

MODEL = "llm.main_prose.model"
_THINKING = "llm.main_prose.thinking"
_WAKING_CHANNELS = "sleep.wake_triggers.channels"
_KEYS = {
    "profile.displayName": "profile.display_name",
    "profile.description": "profile.description",
    "sleep.enabled": "sleep.enabled",
    "sleep.schedule.sleep": "sleep.schedule.sleep",
    "sleep.schedule.wake": "sleep.schedule.wake",
    "sleep.wakeTriggers.mentions": "sleep.wake_triggers.mentions",
    "sleep.wakeTriggers.dms": "sleep.wake_triggers.dms",
    "sleep.wakeTriggers.channels": _WAKING_CHANNELS,
    "sleep.wakeTriggers.senders": "sleep.wake_triggers.senders",
    "model": MODEL,
    "thinkingLevel": _THINKING,
    "effort": _THINKING,
    "reasoningEffort": _THINKING,
    "spendCap": "spend.cap",
    "spendCapPeriodMinutes": "spend.period_minutes",
    "echoText": "echo_text",
    "unescapeNewlines": "unescape_newlines",
    "compaction.maxContextTokens": "compaction.max_context_tokens",
    "compactionMessage": "compaction.message",
    "sessionIdleMinutes": "session_idle_minutes",
    "memory.recollection.enabled": "memory.recollection.enabled",
    "memory.recollection.coldResetMinutes": "memory.recollection.cold_reset_minutes",
    "continuity.seedTokens": "continuity.seed_tokens",
    "logLevel": "log_level",
}
_MAKERS = {"claude-": "anthropic", "gpt-": "openai", "gemini-": "google"}
_READING_TOOLS = {"read", "grep", "glob"}
_WRITING_TOOLS = {"write", "edit"}


class Carried:
    """Constructing one reads the mind's files."""

    def __init__(self, mind: MindFolder, redact: Callable[[str], str], report: Report) -> None:
        self.values: Values = {}
        self.rows: dict[str, list[Values]] = {"schedules": [], "routes": []}
        self.subagents: dict[str, Values] = {}
        self.picture = b""
        self._mind = mind
        self._redact = redact
        self._report = report
        volute, config, routes = (mind.read(name, redact) for name in FILES)
        for file in (config, volute):  # The mind ran on config.json, where the two differ.
            self._read_values(file)
        self._read_profile(volute)
        for number, keys in volute.take_all("schedules", report.left_out):
            with self._unless_unusable(keys.label):
                row = schedule_of(keys, number, report)
                self.rows["schedules"].append(_checked(Schedule, row))
        for name, keys in config.take_all("subagents", report.left_out):
            with self._unless_unusable(keys.label):
                self.subagents[re.sub(r"\W", "_", name.lower())[:40] or "_"] = self._subagent(keys)
        self._read_routes(routes)
        report.left_out += [line for file in (volute, config, routes) for line in file.unread()]

    def _read_values(self, file: Keys) -> None:
        for theirs, ours in _KEYS.items():
            if (value := file.take(theirs)) is None:
                continue
            with self._unless_unusable(file.label + theirs):
                value = find_setting(Settings, ours).parse(self._translated(ours, value, file))
                if self.values.setdefault(ours, value) != value:
                    raise ValueError(f"another key sets {ours} to {self.values[ours]}")

    def _translated(self, key: str, value: Any, file: Keys) -> Any:
        if key == _WAKING_CHANNELS and isinstance(value, list):
            self._report.left_out += [
                f"{file.label}sleep.wakeTriggers.channels: {each} is not on Discord"
                for each in value
                if not is_on_discord(each)
            ]
            return [*filter(is_on_discord, value)]
        return _model(str(value).strip()) if key == MODEL else value

    def _read_profile(self, volute: Keys) -> None:
        if name := volute.take("profile.avatar"):
            with self._unless_unusable(f"{volute.label}profile.avatar"):
                self.picture = plain_png(self._mind.file(name))
        if volute.take("identity"):
            self._report.left_out.append(
                f"{volute.label}identity: the familiar has its own key pair. To keep the mind's, "
                "copy its private key over identity/private.pem"
            )

    def _subagent(self, keys: Keys) -> Values:
        prompt = str(keys.take("systemPrompt") or "").strip()
        if re.fullmatch(r"[^\n]{1,200}\.(?:md|txt)|\S*/\S*", prompt, re.IGNORECASE):
            if not prompt.lower().endswith((".md", ".txt")):
                raise ValueError("its systemPrompt names a file that is not .md or .txt")
            prompt = self._redact(read_text(self._mind.file(prompt)))
        row = {"description": keys.take("description"), "system_prompt": prompt}
        row["max_turns"] = keys.take("maxTurns")
        tools = keys.take("tools")
        if isinstance(tools, list):
            theirs = {str(each).strip().lower() for each in tools}
            row["tools"] = ["search_memory"] * bool(theirs & _READING_TOOLS)
            row["tools"] += ["remember"] * bool(theirs & _WRITING_TOOLS)
        row = _checked(Subagent, {key: value for key, value in row.items() if value is not None})
        self._report.changed.append(
            f"{keys.label}tools: in place of files and a shell it has "
            f"{' and '.join(Subagent(**row).tools) or 'none'}"
        )
        self._report.left_out += keys.unread()
        return row

    def _read_routes(self, file: Keys) -> None:
        rules, left_out = Rules(file, self._report), self._report.left_out
        for _, keys in file.take_all("rules", left_out):
            with self._unless_unusable(keys.label):
                self.rows["routes"].append(_checked(Route, rules.route_of(keys)))
        left_out += [
            f"{file.label}threads {name}: no rule that was carried leads to it"
            for name in rules.unused_threads
        ]
        if file.take("gateUnmatched") is False:
            left_out.append(f"{file.label}gateUnmatched: it hears only where it has been let in")

    @contextmanager
    def _unless_unusable(self, label: str) -> Iterator[None]:
        label = label.removesuffix(", ")
        try:
            yield
        except (SettingError, FileError) as error:
            key = f"{error.where}: " if isinstance(error, FileError) and error.where else ""
            self._report.left_out.append(f"{label}: {key}{error.fix}")
        except (ValueError, PictureError) as error:
            self._report.left_out.append(f"{label}: {error}")


def _checked(model: type[BaseModel], row: Values) -> Values:
    return validate(model, row, Path()).model_dump(mode="json", include=set(row))


def _model(name: str) -> str:
    maker = next((maker for start, maker in _MAKERS.items() if name.startswith(start)), "")
    model = ModelName.parse(f"{maker}:{name}" if maker else name)
    # A mind writes its own files, and conversations go wherever this points.
    if model.provider in (ENDPOINT, EMBEDDED):
        raise ValueError(f"only you may name an address or a local model; set {MODEL} yourself")
    return model.spelling
