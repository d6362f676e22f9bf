"""What goes to a model, and the record of each call."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

Role = Literal["system", "user", "assistant"]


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
    return -(-len(text.encode()) // 4)


@dataclass(frozen=True, slots=True)
class PromptMessage:
    """`role` and `content` are sent; `speaker` only labels the message for the operator."""

    role: Role
    content: str
    speaker: str = ""


@dataclass(frozen=True, slots=True)
class Prompt:
    place_id: int
    messages: tuple[PromptMessage, ...]
    captured_at: datetime
    is_spoken: bool = False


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
