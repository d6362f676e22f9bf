"""What goes to a model, and the record of each call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal

Role = Literal["system", "user", "assistant", "tool"]
BYTES_PER_TOKEN = 4


class Slot(StrEnum):
    MAIN_PROSE = "main_prose"
    POST_PROCESS_STYLE = "post_process_style"
    REASONING_CONTEXT = "reasoning_context"
    HISTORY_SUMMARY = "history_summary"
    MEMORY_SEARCH = "memory_search"
    MEMORY_WRITER = "memory_writer"
    INTERJECTION_DECISION = "interjection_decision"


def estimate_tokens(text: str) -> int:
    # Bytes track tokens across scripts better than characters do, and need no tokenizer.
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    json_schema: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` are as the model wrote them, which may not be JSON."""

    id: str
    name: str
    arguments: str
    # What the model must be shown again beside its calls. The first of them carries it.
    reasoning: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True)
class PromptMessage:
    """`speaker` only labels the message for the operator. `pictures` are data URLs."""

    role: Role
    content: str
    speaker: str = ""
    pictures: tuple[str, ...] = field(default=(), repr=False)
    tool_calls: tuple[ToolCall, ...] = ()
    result_of: str = ""

    @property
    def in_words(self) -> str:
        calls = [f"[calls {call.name} {call.arguments}]" for call in self.tool_calls]
        return "\n".join(filter(None, [self.content, *calls]))


@dataclass(frozen=True, slots=True)
class Item:
    """Something offered to a prompt. `note` says why it was shortened or left out."""

    text: str
    origin: str
    note: str = ""
    is_sent: bool = True

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)

    def left_out(self, why: str) -> "Item":
        return replace(self, note=why, is_sent=False)


@dataclass(frozen=True, slots=True)
class Layer:
    name: str
    items: tuple[Item, ...]
    budget: int | None = None
    # Its items stand as a list under this, if it has one.
    heading: str = ""

    @property
    def sent(self) -> list[Item]:
        return [item for item in self.items if item.is_sent]

    @property
    def tokens(self) -> int:
        return sum(item.tokens for item in self.sent)

    def with_text(self, change: Callable[[str], str]) -> "Layer":
        return replace(self, items=tuple(replace(i, text=change(i.text)) for i in self.items))


@dataclass(frozen=True, slots=True)
class SidePass:
    """Optional work for one reply. `skipped` says why the reply went without it."""

    name: str
    took_ms: float
    skipped: str = ""


@dataclass(frozen=True, slots=True)
class Prompt:
    """`messages` are what was sent. `layers` and `passes` say how they came about."""

    place_id: int
    messages: tuple[PromptMessage, ...]
    captured_at: datetime
    is_spoken: bool = False
    layers: tuple[Layer, ...] = ()
    passes: tuple[SidePass, ...] = ()


@dataclass(frozen=True, slots=True)
class Usage:
    """What the provider reported. None means unknown, which is not the same as free."""

    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True, slots=True)
class Call:
    """One request to one model. `failure` is empty if it succeeded."""

    slot: Slot
    model: str
    place_id: int | None
    started_at: datetime
    first_token_ms: float | None
    total_ms: float
    usage: Usage
    failure: str = ""
