"""A window's turns as the model reads them."""

from collections.abc import Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

from familiar_engine.domain.calls import PromptMessage
from familiar_engine.domain.chat import Mode, Turn, TurnState

# Fiction keeps its own time, so in full_rp no pause is worth telling.
_NOTABLE_PAUSE = {
    Mode.IMITATE_VOICE: timedelta(minutes=2),
    Mode.TEXT_CONVERSATION_RP: timedelta(hours=6),
}
_UNITS = {"days": timedelta(days=1), "hours": timedelta(hours=1), "minutes": timedelta(minutes=1)}


def as_messages(turns: Sequence[Turn], mode: Mode, zone: ZoneInfo) -> list[PromptMessage]:
    messages, last_heard = [], None
    for turn in turns:
        if not turn.author:
            broke_off = "—" if turn.state is TurnState.CUT_OFF else ""
            messages.append(PromptMessage("assistant", turn.text + broke_off))
            continue
        pause = _pause(turn.at - last_heard, mode) if last_heard else ""
        time = f"[{turn.at.astimezone(zone):%H:%M}] " if mode is Mode.TEXT_CONVERSATION_RP else ""
        speaker, last_heard = turn.author.label, turn.at
        messages.append(PromptMessage("user", f"{pause}{time}{speaker}: {turn.text}", speaker))
    return messages


def as_line(turn: Turn, own_name: str) -> str:
    """On one line, so that its text cannot pose as another entry in a list."""
    return f"{turn.author.label if turn.author else own_name}: {' '.join(turn.text.split())}"


def _pause(length: timedelta, mode: Mode) -> str:
    if length < _NOTABLE_PAUSE.get(mode, timedelta.max):
        return ""
    return next(
        f"({length // unit} {name} later) " for name, unit in _UNITS.items() if length >= 2 * unit
    )
