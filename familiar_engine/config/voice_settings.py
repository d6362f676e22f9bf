"""The settings of calls."""

from typing import Annotated, Literal

from pydantic import Field

from familiar_engine.config.fields import Choice, Lines, Number, Table


class TtsSettings(Table):
    provider: Annotated[Literal["azure", "cartesia", "gemini", "embedded"], Choice] = Field(
        description="Who makes its voice. With no key for it, the embedded voice stands in."
    )
    greetings: Annotated[list[str], Lines] = Field(
        description="It says one of these, given one to a line, on joining a call.",
        json_schema_extra={"multiline": True},
    )
    azure_voice: str = Field(min_length=1, description="The name of an Azure neural voice.")
    cartesia_voice_id: str = Field(min_length=1, description="The id of a Cartesia voice.")
    cartesia_model: str = Field(min_length=1, description="Cartesia's model.")
    gemini_voice: str = Field(min_length=1, description="One of Gemini's prebuilt voices.")
    gemini_model: str = Field(min_length=1, description="Gemini's speech model.")
    gemini_audio_profile: str = Field(description="Tells Gemini whose voice this is.")
    gemini_scene: str = Field(description="Tells Gemini where it is speaking.")
    gemini_context: str = Field(description="Tells Gemini what part it is playing.")
    gemini_style: str = Field(description="Tells Gemini the manner of delivery.")
    gemini_pace: str = Field(description="Tells Gemini the pace.")
    gemini_accent: str = Field(description="Tells Gemini the accent.")
    embedded_voice: str = Field(min_length=1, description="A Piper voice: its name, or its file.")


class InterruptionSettings(Table):
    interrupt_tolerance: Annotated[
        Literal["very_meek", "meek", "average", "stubborn", "very_stubborn"], Choice
    ] = Field(description="How readily it carries on after someone has talked over it.")


class VoiceSettings(Table):
    recogniser: Annotated[Literal["deepgram", "embedded"], Choice] = Field(
        description="Who transcribes. With no key for Deepgram, the embedded one stands in."
    )
    embedded_recogniser: str = Field(
        min_length=1, description="A Whisper model: a Hugging Face repository, or a folder."
    )
    pause_ms: Annotated[int, Field(ge=60, le=2000), Number] = Field(
        description="After this much silence a turn ends, if it sounded finished."
    )
    patience_ms: Annotated[int, Field(ge=200, le=10_000), Number] = Field(
        description="After this much silence a turn ends, even if it sounded unfinished."
    )
    follow_up_s: Annotated[float, Field(ge=0, le=120), Number] = Field(
        description="In company, whoever it has just answered need not name it for this long."
    )
    input_device: str = Field(description="Part of the microphone's name. Empty for the default.")
    output_device: str = Field(description="Part of the speakers' name. Empty for the default.")
    echo_guard: Annotated[Literal["mute_while_speaking", "push_to_talk", "headphones"], Choice] = (
        Field(description="How it avoids hearing itself on this machine's microphone.")
    )
    interruption: InterruptionSettings
