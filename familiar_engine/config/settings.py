"""Every setting, described once. Their default values live in `_default/character.toml`."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, Field

from familiar_engine.config.fields import Choice, Id, Lines, Listed, Number, Table, Tokens
from familiar_engine.config.model_settings import LlmSettings, Modes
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
from familiar_engine.domain.chat import Mode


def _time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        zones = {zone.casefold(): zone for zone in available_timezones()}
        if zone := zones.get(name.casefold().replace(" ", "_")):
            return zone
        raise ValueError("use an IANA time zone, such as Europe/Oslo or UTC") from None


class HistorySettings(Table):
    window_size: Annotated[int, Field(ge=1, le=1000), Number] = Field(
        description="How many of a channel's latest turns the model sees."
    )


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
    chattiness: str = Field(
        description="In your own words, how much it likes to join in.",
        json_schema_extra={"multiline": True},
    )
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
