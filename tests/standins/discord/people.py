"""Users, their roles and their membership of a server."""

from dataclasses import dataclass

from discord import Permissions

from .snowflakes import timestamp_of


@dataclass(eq=False)
class User:
    id: int
    name: str
    display_name: str | None = None
    bot: bool = False

    @property
    def mention(self):
        return f"<@{self.id}>"

    def payload(self):
        return {
            "id": str(self.id),
            "username": self.name,
            "global_name": self.display_name,
            "discriminator": "4821" if self.bot else "0",
            "avatar": None,
            "bot": self.bot,
        }


@dataclass(eq=False)
class Role:
    id: int
    name: str
    permissions: Permissions
    position: int
    mentionable: bool = False
    managed_for: User | None = None

    @property
    def mention(self):
        return f"<@&{self.id}>"

    def payload(self):
        payload = {
            "id": str(self.id),
            "name": self.name,
            "permissions": str(self.permissions.value),
            "position": self.position,
            "mentionable": self.mentionable,
            "managed": self.managed_for is not None,
        }
        if self.managed_for:
            payload["tags"] = {"bot_id": str(self.managed_for.id)}
        return payload


@dataclass(eq=False)
class Member:
    user: User
    roles: list[Role]
    nick: str | None = None

    def partial_payload(self):
        """The form that rides along with a user who is described elsewhere."""
        return {
            "roles": [str(role.id) for role in self.roles],
            "nick": self.nick,
            "joined_at": timestamp_of(self.user.id),
            "deaf": False,
            "mute": False,
            "flags": 0,
        }

    def payload(self):
        return self.partial_payload() | {"user": self.user.payload()}
