"""The model in each slot, and what each mode spends on a reply."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from familiar_engine.config.fields import Choice, Number, Table, Tokens
from familiar_engine.config.model_names import SPELLINGS, ModelName
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import Mode


def _model(*, optional: bool) -> Callable[[str], str]:
    return lambda spelling: (
        spelling if optional and not spelling else ModelName.parse(spelling).spelling
    )


class SlotSettings(Table):
    model: Annotated[str, AfterValidator(_model(optional=False))] = Field(
        description=f"The model to call: {SPELLINGS}."
    )
    temperature: Annotated[float, Field(ge=0, le=2), Number] = Field(
        description="Higher is less predictable."
    )
    max_tokens: Annotated[int, Field(ge=1, le=200_000), Number] = Field(
        description="The longest answer, hidden thinking included."
    )
    thinking: Annotated[
        Literal["off", "auto", "minimal", "low", "medium", "high", "xhigh"], Choice
    ] = Field(description="How hard a reasoning model thinks first; auto leaves it to the model.")
    fallback_model: Annotated[str, AfterValidator(_model(optional=True))] = Field(
        description="Called when the model keeps failing. Empty for none."
    )


class ReplySlotSettings(SlotSettings):
    tool_calling: bool = Field(
        description="Whether it is offered tools. A model that refuses them goes on without."
    )
    vision: bool = Field(
        description="Whether it is sent pictures. A model that refuses them goes on without."
    )


class LlmSettings(Table):
    embedded_model: str = Field(
        min_length=1,
        description="Stands in for a model with no key: a GGUF file or a Hugging Face repository.",
    )
    max_requests: Annotated[int, Field(ge=1, le=64), Number] = Field(
        description="Requests in flight at once, over all slots."
    )
    retries: Annotated[int, Field(ge=0, le=10), Number] = Field(
        description="Further tries of a failing model before its fallback."
    )
    timeout_s: Annotated[float, Field(ge=1, le=600), Number] = Field(
        description="Seconds of silence after which a model counts as failed."
    )
    main_prose: ReplySlotSettings = Field(description="Writes the familiar's replies.")
    post_process_style: SlotSettings = Field(description="Polishes a reply, in modes that recast.")
    reasoning_context: SlotSettings = Field(description="Plans a reply, in modes that think first.")
    history_summary: SlotSettings = Field(
        description="Summarises older conversation, in the background."
    )
    memory_search: SlotSettings = Field(
        description="Asks for more from memory, in modes that search."
    )
    memory_writer: SlotSettings = Field(description="Writes long-term memory, in the background.")
    interjection_decision: SlotSettings = Field(description="Decides whether to join in unasked.")

    def slot(self, slot: Slot) -> SlotSettings:
        settings: SlotSettings = getattr(self, slot)
        return settings


class ModeSettings(Table):
    history_tokens: Tokens = Field(description="Older turns are left out past this many tokens.")
    memory_tokens: Tokens = Field(description="For what it knows of people, and what it recalls.")
    summary_tokens: Tokens = Field(description="For summaries of this channel and of others.")
    lore_tokens: Tokens = Field(description="The most that fired lorebook entries may take.")
    example_tokens: Tokens = Field(description="The most that a card's example dialogue may take.")
    backdrop_tokens: Tokens = Field(description="For the backdrop, or the mode's instructions.")
    think_first: bool = Field(description="Whether a hidden call plans each typed reply.")
    search_rounds: Annotated[int, Field(ge=0, le=5), Number] = Field(
        description="Calls in which a model may ask for more from memory before a typed reply."
    )
    recast: bool = Field(description="Whether a second model polishes each typed reply.")
    simulate_typing: bool = Field(description="Whether replies come in pieces, at a typist's pace.")
    deadline_s: Annotated[float, Field(ge=0.1, le=120), Number] = Field(
        description="Planning, searching or polishing is done without after this many seconds."
    )


class Modes(Table):
    full_rp: ModeSettings
    text_conversation_rp: ModeSettings
    imitate_voice: ModeSettings

    def of(self, mode: Mode) -> ModeSettings:
        settings: ModeSettings = getattr(self, mode)
        return settings
