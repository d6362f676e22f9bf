"""What is asked of a model, and how to ask a model that lacks something."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from familiar_engine.domain.calls import (
    Call,
    PromptMessage,
    Slot,
    ToolCall,
    ToolSpec,
    estimate_tokens,
)
from familiar_engine.domain.chat import SPOKEN, Turn
from familiar_engine.providers.request_limit import Priority

_BACKGROUND = (Slot.HISTORY_SUMMARY, Slot.MEMORY_WRITER, Slot.INTERJECTION_DECISION)
_UNSEEN = "\n[You cannot see pictures.]"


class Ability(StrEnum):
    """Nothing lists which models lack these, so a refusal has to tell us."""

    NOT_THINKING = "not thinking"
    TOOLS = "tools"
    VISION = "vision"


@dataclass(frozen=True, slots=True)
class Overrides:
    """What a sheet asks for in place of the slot's settings. Empty leaves those."""

    model: str = ""
    thinking: str = ""
    safety: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Request:
    """`on_text` gets the answer so far, from "" at each try. `on_delay` says why it is late."""

    slot: Slot
    messages: Sequence[PromptMessage]
    place_id: int | None = None
    # The messages that wait for it, if any do.
    due: Sequence[Turn] = ()
    # Someone is waiting and can do without it, so a model that fails is not tried again.
    optional: bool = False
    tools: Sequence[ToolSpec] = ()
    # The tools stay listed, since providers refuse earlier calls to a tool that is not.
    may_call_tools: bool = True
    may_be_empty: bool = False
    # The model whose tool calls it answers. Another would miss its own signed reasoning.
    begun_by: str = ""
    overrides: Overrides = field(default_factory=Overrides)
    tidy: Callable[[str], str] = str.strip
    on_text: Callable[[str], None] = lambda _: None
    on_delay: Callable[[str], None] = lambda _: None

    @property
    def priority(self) -> Priority:
        if self.due and self.due[0].thread == SPOKEN:
            return Priority.SPOKEN
        return Priority.BACKGROUND if self.slot in _BACKGROUND else Priority.AWAITED

    @property
    def estimated_tokens(self) -> int:
        return sum(estimate_tokens(message.content) for message in self.messages)

    def without(self, lacking: Collection[Ability]) -> "Request":
        request = self
        if Ability.TOOLS in lacking:
            request = replace(request, tools=(), messages=[*map(_in_words, request.messages)])
        if Ability.VISION in lacking:
            request = replace(request, messages=[*map(_unseen, request.messages)])
        return request


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    call: Call
    tool_calls: tuple[ToolCall, ...] = ()


def _in_words(message: PromptMessage) -> PromptMessage:
    if message.role == "tool":
        return PromptMessage("user", f"[Result: {message.content}]")
    return PromptMessage(message.role, message.content or "…") if message.tool_calls else message


def _unseen(message: PromptMessage) -> PromptMessage:
    return PromptMessage(message.role, message.content + _UNSEEN) if message.pictures else message
