"""A server's own emoji, and what passes for an emoji in a reaction."""

import re
from dataclasses import dataclass

_PICTURE = "[\u00a9\u00ae\u203c-\u2b55\U0001f000-\U0001faff]\ufe0f?[\U0001f3fb-\U0001f3ff]?"
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
_KEYCAP = "[0-9#*]\ufe0f?\u20e3"
ONE_EMOJI = re.compile(f"{_FLAG}|{_KEYCAP}|{_PICTURE}(\u200d{_PICTURE})*")


@dataclass(frozen=True)
class Emoji:
    id: int
    name: str

    def __str__(self):
        return f"<:{self.reaction}>"

    @property
    def reaction(self):
        return f"{self.name}:{self.id}"

    def payload(self):
        return {"id": str(self.id), "name": self.name, "require_colons": True, "available": True}


def is_emoji(written, servers):
    own = {each.reaction for server in servers for each in server.emoji.values()}
    return written in own or bool(ONE_EMOJI.fullmatch(written))
