"""Who hears and who speaks, given the settings and the keys there are. Cheap to import."""

from dataclasses import dataclass
from pathlib import Path

from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.providers.embedded.speech_catalog import SMART_TURN, SpeechModel

EMBEDDED = "embedded"
KEY_NAMES = {
    "deepgram": ("DEEPGRAM_API_KEY",),
    "azure": ("AZURE_SPEECH_KEY",),
    "cartesia": ("CARTESIA_API_KEY",),
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
}


@dataclass(frozen=True, slots=True)
class SpeechChoice:
    """`embedded` is the model that serves, or that would stand in after a failure."""

    provider: str
    embedded: SpeechModel
    missing_key: str = ""

    @property
    def title(self) -> str:
        return self.embedded.title if self.provider == EMBEDDED else self.provider.capitalize()

    @property
    def why_unavailable(self) -> str:
        if self.provider != EMBEDDED or self.embedded.path:
            return ""
        no_key = f"there is no {self.missing_key}, and " if self.missing_key else ""
        return f"{no_key}{self.embedded.title} is not downloaded"


def recogniser_of(profile: Profile, secrets: Secrets) -> SpeechChoice:
    settings = profile.settings.voice
    model = SpeechModel("recogniser", _located(settings.embedded_recogniser, profile))
    return _choose(settings.recogniser, model, secrets)


def voice_of(profile: Profile, secrets: Secrets) -> SpeechChoice:
    settings = profile.settings.tts
    model = SpeechModel("voice", _located(settings.embedded_voice, profile))
    return _choose(settings.provider, model, secrets)


def embedded_speech_models(profile: Profile, secrets: Secrets) -> list[SpeechModel]:
    return [
        recogniser_of(profile, secrets).embedded,
        voice_of(profile, secrets).embedded,
        SMART_TURN,
    ]


def _choose(provider: str, embedded: SpeechModel, secrets: Secrets) -> SpeechChoice:
    if provider != EMBEDDED and not secrets.get(*KEY_NAMES[provider]):
        return SpeechChoice(EMBEDDED, embedded, KEY_NAMES[provider][0])
    return SpeechChoice(provider, embedded)


def _located(name: str, profile: Profile) -> str:
    """A relative path starts at the familiar's folder."""
    is_path = name.startswith(".") or name.lower().endswith(".onnx")
    return str(profile.folder.path / Path(name).expanduser()) if is_path else name
