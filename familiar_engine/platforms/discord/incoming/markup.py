"""Discord's markup as people read it: mentions, channels, emoji and times as plain names."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import discord

from familiar_engine.domain.chat import Place, PlaceKind
from familiar_engine.platforms.discord.translate import place_of

_NAMED = re.compile(r"<a?:(\w+):\d+>|</([\w -]+):\d+>")
_NUMBERED = re.compile(r"<(@!?|@&|#|t:)(-?\d{1,20})(?::[a-zA-Z])?>")


@dataclass(frozen=True, slots=True)
class Markup:
    """As it is read in one message."""

    message: discord.Message
    place: Place
    own_id: int
    # The account may be called something else than the character who is using it.
    own_name: str
    zone: ZoneInfo

    def plain(self, text: str) -> str:
        text = _NAMED.sub(lambda found: f":{found[1]}:" if found[1] else f"/{found[2]}", text)
        return _NUMBERED.sub(self._name, text)

    def embeds(self, embeds: Iterable[discord.Embed]) -> str:
        return " / ".join(filter(None, (self.plain(" — ".join(_parts(each))) for each in embeds)))

    def _name(self, found: re.Match[str]) -> str:
        number = int(found[2])
        match found[1]:
            case "#":
                return f"#{self._channel(number)}"
            case "@&":
                return f"@{self._role(number)}"
            case "t:":
                with suppress(ValueError, OverflowError, OSError):
                    return f"{datetime.fromtimestamp(number, self.zone):%Y-%m-%d %H:%M %Z}"
                return found[0]
        return f"@{self._person(number)}"

    def _person(self, user_id: int) -> str:
        if user_id == self.own_id:
            return self.own_name
        server = self.message.guild
        person = discord.utils.get([*self.message.mentions, self.message.author], id=user_id)
        person = person or (server.get_member(user_id) if server else None)
        return person.display_name if person else "someone"

    def _role(self, role_id: int) -> str:
        server = self.message.guild
        if not (server and (role := server.get_role(role_id))):
            return "a-role"
        return self.own_name if role == server.self_role else role.name

    def _channel(self, channel_id: int) -> str:
        """Discord hides the name from whoever cannot open it, so a prompt here must too."""
        server = self.message.guild
        if not (server and (channel := server.get_channel_or_thread(channel_id))):
            return "a-channel"
        named, here = place_of(channel), self.place.readers
        is_open = named.kind is not PlaceKind.PRIVATE_THREAD and (
            here and named.readers and named.readers.include(here)
        )
        return named.name if is_open or channel_id == self.place.id else "a-private-channel"


def _parts(embed: discord.Embed) -> Iterator[str]:
    fields = (f"{each.name}: {each.value}" for each in embed.fields)
    return filter(
        None, (embed.author.name, embed.title, embed.description, *fields, embed.footer.text)
    )
