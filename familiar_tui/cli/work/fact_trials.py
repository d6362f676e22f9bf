"""`familiar facts try` on a sheet and one message."""

import re
from datetime import datetime
from pathlib import Path

from familiar_engine.config.files import read_text
from familiar_engine.domain.errors import FileError
from familiar_engine.facts import Channel, Fate, Sheet, Situation, Step, compile_sheet
from familiar_tui.cli.common import Selection, notice, result


def own_sheet(selection: Selection) -> Path:
    path = selection.open().path / "facts.txt"
    if not path.exists():
        raise FileError(path, "", "does not exist yet; write it, or name another sheet")
    return path


def open_sheet(path: Path) -> Sheet:
    return compile_sheet(read_text(path))


def show_trial(
    path: Path,
    *,
    name: str | None,
    content: str,
    author: str,
    mentioned: bool,
    channel: str,
    nsfw: bool,
    at: datetime | None,
    retry_ms: int,
) -> bool:
    """False if the sheet fails."""
    now = at or datetime.now().astimezone()
    situation = Situation(
        name=name or _name_from(path),
        content=content,
        author=author,
        mentioned=mentioned,
        channel=Channel(name=channel.removeprefix("#"), is_nsfw=nsfw),
        retry_ms=retry_ms,
        now=now if now.tzinfo else now.astimezone(),
    )
    outcome = open_sheet(path).evaluate(situation, trace=True)
    for step in outcome.trace:
        result(f"{step.line:4}  {step.fate:11}  " + _told(step).replace("\n", "\n" + " " * 19))
    for error in outcome.errors:
        notice(f"{path}: {error}")
    answers, reason = outcome.decide(situation)
    result(f"\n{situation.name} {'answers' if answers else 'stays quiet'}: {reason}")
    return outcome.failure is None


def _name_from(path: Path) -> str:
    """Wisp for wisp/facts.txt, and Old Osric for 12-old-osric.txt."""
    stem = path.resolve().parent.name if path.stem == "facts" else path.stem
    return re.sub(r"^\d+-", "", stem).replace("-", " ").title()


def _told(step: Step) -> str:
    if step.fate is Fate.SHOWN:
        return step.detail
    return f"{step.text.strip()}  ({step.detail})" if step.detail else step.text.strip()
