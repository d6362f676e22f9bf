"""Lays out a prompt. What changes least comes first, so that providers' caches hit."""

from collections.abc import Sequence

from familiar_engine.config.profile import Profile
from familiar_engine.domain.calls import PromptMessage
from familiar_engine.domain.chat import SPOKEN, Mode, Turn, TurnState
from familiar_engine.memory.persona import Persona

_FRAME = (
    "You are {name}. Each message from someone else starts with their name. "
    "Write only what {name} says next, with no name or time in front."
)
_IN_A_CALL = "You are in a voice call. You get what people say as a transcript, which may mishear."


def system_message(profile: Profile, persona: Persona, place_id: int, thread: str) -> PromptMessage:
    parts = (
        _FRAME.format(name=persona.name),
        persona.text,
        _IN_A_CALL if thread == SPOKEN else "",
        profile.backdrop(place_id, thread).text,
    )
    return PromptMessage("system", "\n\n".join(filter(None, parts)))


def build_prompt(
    profile: Profile, persona: Persona, place_id: int, window: Sequence[Turn]
) -> tuple[PromptMessage, ...]:
    thread = window[-1].thread
    timed = profile.mode(place_id, thread) is Mode.TEXT_CONVERSATION_RP
    zone = profile.settings.zone
    messages = []
    for turn in window:
        if turn.author:
            time = f"[{turn.at.astimezone(zone):%H:%M}] " if timed else ""
            speaker = turn.author.label
            messages.append(PromptMessage("user", f"{time}{speaker}: {turn.text}", speaker))
        else:
            broke_off = "—" if turn.state is TurnState.CUT_OFF else ""
            messages.append(PromptMessage("assistant", turn.text + broke_off))
    reminder = profile.settings.layers.depth_inject
    if reminder.text:
        messages.insert(-max(reminder.position, 1), PromptMessage(reminder.role, reminder.text))
    return (system_message(profile, persona, place_id, thread), *messages)
