"""Lantern light on a marsh at night. The palette offers Textual's other themes."""

from textual.theme import Theme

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
