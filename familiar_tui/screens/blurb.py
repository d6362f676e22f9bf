"""The opening of a persona as plain words, whatever markup its card was written in."""

import re

_ENOUGH = 2000
_OWN_NAME = re.compile(r"\{\{\s*char\s*\}\}|<(?:bot|char)>", re.IGNORECASE)
_USER = re.compile(r"\{\{\s*user\s*\}\}|<user>", re.IGNORECASE)
_HEADING = re.compile(r"^ *#+ .*", re.MULTILINE)
# Other macros, tags, pictures and rules.
_UNSPOKEN = re.compile(r"\{\{.*?\}\}|<[/!a-zA-Z][^<>]*>|!\[.*?\]\(.*?\)|[-=]{3,}")
_MARKS = re.compile(r'\]\(.*?\)|[*`"\[\]]|\b_+|_+\b|^ *[->#]+ ', re.MULTILINE)


def blurb_of(persona: str, name: str) -> str:
    text = persona[:_ENOUGH]
    text = _HEADING.sub("", text).strip() or text
    text = _UNSPOKEN.sub(" ", _USER.sub("someone", _OWN_NAME.sub("\0", text)))
    text = " ".join(_MARKS.sub("", text).split()).removeprefix("You are ")
    return text.replace("\0", name)  # Last, since a name may look like markup.
