"""How each generation of Gemini's speech models is told to perform."""

import re

from google.genai import types

from familiar_engine.config.voice_settings import TtsSettings

AUDIO_TAG = re.compile(r"\[([^\[\]]+)\]")
_VERSION = re.compile(r"gemini-(\d+)(?:\.(\d+))?")
_LAST_PROMPTED_VERSION = (3, 1)
_PLAIN_SOUNDS = """
    breath cackle chuckle cough cry gasp giggle groan grunt hiss laugh pant phew scream shout sigh
    sneeze snicker snort sob tsk whimper yawn
"""
_SOUNDS = {
    spelling: sound
    for sound in _PLAIN_SOUNDS.split()
    for spelling in (sound, f"{sound}s", f"{sound}es", f"{sound.removesuffix('e')}ing")
} | {
    "clears throat": "throat-clearing",
    "throat-clearing": "throat-clearing",
    "cries": "cry",
    "sobbing": "sob",
    "laughter": "laugh",
    "exhales": "exhales",
    "heavy breath": "heavy breath",
    "pause": "short pause",
    "short pause": "short pause",
    "medium pause": "short pause",
    "long pause": "long pause",
}


def directed(text: str, settings: TtsSettings) -> types.Part:
    version = _VERSION.search(settings.gemini_model)
    if version and (int(version[1]), int(version[2] or 0)) <= _LAST_PROMPTED_VERSION:
        return _prompted(text, settings)
    return _verbatim(text, settings)


def _prompted(text: str, settings: TtsSettings) -> types.Part:
    direction = "\n".join(_direction(settings))
    # Without a clear start to the transcript, these models may read the direction aloud.
    prefix = f"{direction}\n\nSpeak only this transcript:\n" if direction else ""
    return types.Part(text=prefix + text)


def _verbatim(text: str, settings: TtsSettings) -> types.Part:
    """Only sounds stay in the text. A tag such as [whispers] is a manner, and joins the style."""
    manners = []

    def respell(tag: re.Match[str]) -> str:
        name = tag[1].strip().lower()
        if name in _SOUNDS:
            return f"<{_SOUNDS[name]}>"
        manners.append(name)
        return ""

    transcript = " ".join(AUDIO_TAG.sub(respell, text).split())
    style = "\n".join(filter(None, [*_direction(settings), ", ".join(manners)]))
    metadata = types.SpeechMetadata(style=style) if style else None
    return types.Part(text=transcript, speech_metadata=metadata)


def _direction(settings: TtsSettings) -> list[str]:
    notes = _labelled(
        {
            "Style": settings.gemini_style,
            "Pace": settings.gemini_pace,
            "Accent": settings.gemini_accent,
        }
    )
    return _labelled(
        {
            "Audio Profile": settings.gemini_audio_profile,
            "Scene": settings.gemini_scene,
            "Context": settings.gemini_context,
            "Director's Notes": "; ".join(notes),
        }
    )


def _labelled(fields: dict[str, str]) -> list[str]:
    return [f"{label}: {value.strip()}" for label, value in fields.items() if value.strip()]
