"""The log: a rotating file, and the latest lines for the panel. It holds no secret or message."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from logging.handlers import RotatingFileHandler

from familiar_engine.config.model_names import ModelName
from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.domain.calls import Call
from familiar_engine.domain.events import CallFinished, Event, Events, FilesChanged
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.text import printable

log = logging.getLogger(__name__)

_FILE_BYTES = 2 * 1024 * 1024
_NEAR_BYTES = 64 * 1024
_OLD_FILES = 3
_RECENT_LINES = 1000


@dataclass(frozen=True, slots=True)
class LogLine:
    number: int
    at: datetime
    level: int
    text: str


class SafeFormatter(logging.Formatter):
    def __init__(
        self, secrets: Secrets, layout: str = "%(asctime)s %(levelname)s %(message)s"
    ) -> None:
        super().__init__(layout)
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return printable(self._secrets.redact(super().format(record)))


class _LogFile(RotatingFileHandler):
    def shouldRollover(self, record: logging.LogRecord) -> bool:  # noqa: N802
        """The library's formats each record a second time, so it is asked only near the end."""
        size = self.stream.tell() + len(record.getMessage()) if self.stream else _FILE_BYTES
        return size > _FILE_BYTES - _NEAR_BYTES and bool(super().shouldRollover(record))

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """On a full disk, logging would print each record over the panel, secrets and all."""

    def close(self) -> None:
        with suppress(OSError):
            super().close()


class RecentLines(logging.Handler):
    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self.count = 0
        self._lines: deque[LogLine] = deque(maxlen=_RECENT_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self.count += 1
        self._lines.append(
            LogLine(self.count, self._clock.now(), record.levelno, self.format(record))
        )

    @property
    def lines(self) -> list[LogLine]:
        return list(self._lines)


def _set_level(name: str) -> None:
    """Libraries never go below WARNING: there they quote what people said."""
    level = logging.getLevelNamesMapping()[name.upper()]
    logging.getLogger("familiar_engine").setLevel(level)
    logging.getLogger().setLevel(max(level, logging.WARNING))


def _note_call(call: Call) -> None:
    usage = call.usage
    log.debug(
        "%s on %s: %.0f ms, %s tokens in, %s out, %s",
        call.slot,
        ModelName.parse(call.model).short,
        call.total_ms,
        usage.prompt_tokens or "?",
        usage.completion_tokens or "?",
        "unpriced" if usage.cost_usd is None else f"${usage.cost_usd:.5f}",
    )


@contextmanager
def keep_log(
    profile: Profile, secrets: Secrets, events: Events, clock: Clock
) -> Iterator[RecentLines]:
    def notice(event: Event) -> None:
        if isinstance(event, FilesChanged):
            _set_level(profile.settings.log_level)
        elif isinstance(event, CallFinished):
            _note_call(event.call)

    path = profile.folder.log
    path.parent.mkdir(exist_ok=True)
    # Opened at its first line: on Windows, a command that only reads would stop its rotation.
    file = _LogFile(path, "a", _FILE_BYTES, _OLD_FILES, "utf-8", delay=True)
    file.setFormatter(SafeFormatter(secrets))
    recent = RecentLines(clock)
    recent.setFormatter(SafeFormatter(secrets, "%(message)s"))
    _set_level(profile.settings.log_level)
    events.listen(notice)
    logging.captureWarnings(True)  # Or else a library's warning would be drawn over the panel.
    root = logging.getLogger()
    root.addHandler(file)
    root.addHandler(recent)
    try:
        yield recent
    finally:
        logging.captureWarnings(False)
        root.removeHandler(file)
        root.removeHandler(recent)
        file.close()
