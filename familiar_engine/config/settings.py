"""Every setting, described once. Their default values live in `_default/character.toml`."""

from collections.abc import Callable
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, Field

from familiar_engine.config.fields import Choice, Id, Lines, Listed, Number, Table, Tokens
from familiar_engine.config.model_names import SPELLINGS, ModelName
from familiar_engine.config.rhythm_settings import Routes, Schedules, SleepSettings, SpendSettings
from familiar_engine.config.shaping_settings import (
    CompactionSettings,
    ContinuitySettings,
    LogLevel,
    Minutes,
    ProfileSettings,
    RecollectionSettings,
    Subagents,
)
from familiar_engine.config.twitch_settings import TwitchSettings
from familiar_engine.config.typing_settings import TypingSettings
from familiar_engine.config.voice_settings import TtsSettings, VoiceSettings
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import Mode


def _time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        zones = {zone.casefold(): zone for zone in available_timezones()}
        if zone := zones.get(name.casefold().replace(" ", "_")):
            return zone
        raise ValueError("use an IANA time zone, such as Europe/Oslo or UTC") from None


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


class HistorySettings(Table):
    window_size: Annotated[int, Field(ge=1, le=1000), Number] = Field(
        description="How many of a channel's latest turns the model sees."
    )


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


class ProjectorSettings(Table):
    projectors: Annotated[
        list[Annotated[Literal["summaries", "writer", "files"], Choice]], Listed
    ] = Field(description="The background jobs that work through what has been said.")


class ProviderSettings(Table):
    history: HistorySettings
    memory: ProjectorSettings


class MemorySettings(Table):
    embedding_model: str = Field(
        description="Lets recall go by meaning: a Hugging Face repository or a folder, with an "
        "ONNX model. Empty to go by words alone."
    )
    recollection: RecollectionSettings


class WriterSettings(Table):
    turn_threshold: Annotated[int, Field(ge=1, le=10_000), Number] = Field(
        description="Memories are written once this many turns are new."
    )
    idle_timeout: Annotated[float, Field(ge=1, le=604_800), Number] = Field(
        description="They are also written after this many seconds of quiet."
    )


class DepthInjectSettings(Table):
    text: str = Field(
        description="A reminder placed near the end of every prompt. Empty for none.",
        json_schema_extra={"multiline": True},
    )
    position: Annotated[int, Field(ge=0, le=1000), Number] = Field(
        description="How many messages follow the reminder; 0 acts as 1."
    )
    role: Annotated[Literal["system", "user"], Choice] = Field(
        description="Whose voice the reminder is in."
    )


class LayerSettings(Table):
    depth_inject: DepthInjectSettings


class DiscordSettings(Table):
    operators: Annotated[list[Id], Listed] = Field(
        description="Ids of users who are operators, beside the application's owner or team."
    )
    operator_roles: Annotated[list[Id], Listed] = Field(
        description="Ids of roles whose holders are operators."
    )
    allowed_bots: Annotated[list[Id], Listed] = Field(
        description="Ids of other bots that it answers when they address it."
    )
    max_bot_turns: Annotated[int, Field(ge=1, le=50), Number] = Field(
        description="How many times it answers bots before a person has to speak."
    )
    flood_limit: Annotated[int, Field(ge=0, le=1000), Number] = Field(
        description="Messages a minute from one person, past which they get no answer. Their "
        "share of an hour and of a day follows from it. 0 is no limit."
    )


class CastSettings(Table):
    allowed_models: Annotated[list[str], Listed] = Field(
        description="The models that `$model` may name in a sheet that an operator did not write."
    )
    max_chain: Annotated[int, Field(ge=0, le=20), Number] = Field(
        description="How many times the cast answers itself before a person has to speak."
    )
    entity_tokens: Tokens = Field(description="The most that one entity's facts may take.")


class ToolSettings(Table):
    max_rounds: Annotated[int, Field(ge=1, le=20), Number] = Field(
        description="How many times the model may call tools for one reply."
    )
    fillers: Annotated[list[str], Lines] = Field(
        description="In a call it says one of these, given one to a line, if it calls a tool "
        "without a word.",
        json_schema_extra={"multiline": True},
    )


class Settings(Table):
    """character.toml"""

    default_mode: Annotated[Mode, Choice] = Field(
        description="The mode of a channel that has none of its own."
    )
    aliases: Annotated[list[str], Listed] = Field(description="Other names that it answers to.")
    operator_name: str = Field(min_length=1, description="Your name in the console.")
    display_tz: Annotated[str, AfterValidator(_time_zone)] = Field(
        description="The time zone of times in prompts and in the panel."
    )
    chattiness: str = Field(description="In your own words, how much it likes to join in.")
    interjection: Annotated[
        Literal["never", "very_quiet", "quiet", "average", "eager", "very_eager"], Choice
    ] = Field(description="It weighs joining in after about 15, 12, 9, 6 or 3 messages.")
    text_lull_timeout: Annotated[float, Field(ge=1, le=86_400), Number] = Field(
        description="It also weighs joining in after this many seconds of quiet."
    )
    voice_lull_timeout: Annotated[float, Field(ge=1, le=600), Number] = Field(
        description="The same, in a call."
    )
    log_level: LogLevel = Field(description="The least that is logged. No level logs messages.")
    session_idle_minutes: Minutes = Field(
        description="Idle for this long, it unloads the embedded model; 0 for never."
    )
    unescape_newlines: bool = Field(description="Whether \\n in a message becomes a new line.")
    echo_text: bool = Field(
        description="Whether its answer to a schedule with no channel comes back in its next turn."
    )
    profile: ProfileSettings
    typing_simulation: TypingSettings
    tools: ToolSettings
    cast: CastSettings
    llm: LlmSettings
    providers: ProviderSettings
    modes: Modes
    layers: LayerSettings
    memory: MemorySettings
    memory_writer: WriterSettings
    compaction: CompactionSettings
    continuity: ContinuitySettings
    discord: DiscordSettings
    twitch: TwitchSettings
    tts: TtsSettings
    voice: VoiceSettings
    sleep: SleepSettings
    spend: SpendSettings
    schedules: Schedules
    routes: Routes
    subagents: Subagents

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.display_tz)


class Sidecar(Table):
    """channels/ID.toml"""

    channel_name: str | None = Field(
        default=None, description="Says whose file this is; nothing reads it."
    )
    mode: Annotated[Mode | None, Choice] = Field(default=None, description="This channel's mode.")
    backdrop: str | None = Field(default=None, description="Replaces the mode's instructions here.")
    linked_channel: Id | None = Field(
        default=None,
        description="The console, or a call here, shares memory as if it were that channel.",
    )
    typing_simulation: TypingSettings = Field(default_factory=TypingSettings)


class Subscription(Table):
    channel_id: Id = Field(description="The channel, thread, forum or DM.")
    kind: Annotated[Literal["text", "voice"], Choice] = "text"
    guild_id: Id | None = None


class AcceptedServer(Table):
    guild_id: Id
