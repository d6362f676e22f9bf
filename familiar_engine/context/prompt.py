"""Lays out a prompt. What changes least comes first, so that providers' caches hit."""

from collections.abc import Sequence

from familiar_engine.config.profile import Profile
from familiar_engine.domain.calls import PromptMessage
from familiar_engine.domain.chat import Mode, Turn
from familiar_engine.memory.persona import Persona

_FRAME = (
    "You are {name}. Each message from someone else starts with their name. "
    "Write only what {name} says next, with no name or time in front."
)


def system_message(profile: Profile, persona: Persona, place_id: int) -> PromptMessage:
    parts = (_FRAME.format(name=persona.name), persona.text, profile.backdrop(place_id).text)
    return PromptMessage("system", "\n\n".join(filter(None, parts)))


def build_prompt(
    profile: Profile, persona: Persona, place_id: int, window: Sequence[Turn]
) -> tuple[PromptMessage, ...]:
    timed = profile.mode(place_id) is Mode.TEXT_CONVERSATION_RP
    zone = profile.settings.zone
    messages = []
    for turn in window:
        if turn.author:
            time = f"[{turn.at.astimezone(zone):%H:%M}] " if timed else ""
            speaker = turn.author.label
            messages.append(PromptMessage("user", f"{time}{speaker}: {turn.text}", speaker))
        else:
            messages.append(PromptMessage("assistant", turn.text))
    reminder = profile.settings.layers.depth_inject
    if reminder.text:
        messages.insert(-max(reminder.position, 1), PromptMessage(reminder.role, reminder.text))
    return (system_message(profile, persona, place_id), *messages)
