"""Lantern light on a marsh at night, and the same by day. The palette offers Textual's too."""

from contextlib import suppress

from textual.theme import Theme

from familiar_engine.config.files import read_text, write_atomically
from familiar_engine.config.folders import DataFolder
from familiar_engine.domain.errors import FileError

_FILE = "theme.txt"

# The backgrounds are near enough to grey that a 256-colour terminal does not turn them blue.
LANTERN = Theme(
    name="lantern",
    primary="#9d8cf2",
    secondary="#6cb6dd",
    accent="#f0b860",
    success="#6fd3a0",
    warning="#f0b860",
    error="#f0788c",
    foreground="#dedcec",
    background="#141318",
    surface="#1d1c23",
    panel="#2a2833",
    variables={
        "block-cursor-background": "#453d78",
        "block-cursor-foreground": "#ffffff",
        "block-cursor-text-style": "none",
        "footer-background": "#1d1c23",
    },
)
DAYLIGHT = Theme(
    name="daylight",
    dark=False,
    primary="#7460d9",
    secondary="#2583b8",
    accent="#b9740a",
    success="#23935e",
    warning="#b9740a",
    error="#d63a58",
    foreground="#1c1a26",
    background="#fcfbf8",
    surface="#f2f0ec",
    panel="#e5e2e6",
    variables={
        "block-cursor-background": "#cfc7f2",
        "block-cursor-foreground": "#1c1a26",
        "block-cursor-text-style": "none",
        "footer-background": "#f2f0ec",
        "footer-key-foreground": "#935a04",
    },
)


def chosen_theme(data: DataFolder) -> str:
    with suppress(FileError):
        return read_text(data.path / _FILE).strip().lower()
    return ""


def keep_theme(data: DataFolder, name: str) -> None:
    with suppress(FileError):  # It is in force for this run all the same.
        write_atomically(data.path / _FILE, f"{name}\n")
