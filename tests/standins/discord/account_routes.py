"""The REST routes about the bot itself: its user, application, commands and servers."""

import base64
import hashlib
from dataclasses import dataclass, field

from .commands import check_commands
from .errors import ApiError, Refusal, check_length, invalid_form
from .people import User
from .snowflakes import WORKER_ONE
from .wire import json_response

INVITATION_ACCEPTED = 2
CHANGES_AN_HOUR = 2
MAX_AVATAR_BYTES = 10 * 1024 * 1024


@dataclass
class BotProfile:
    description: str = ""
    avatar: bytes = b""
    crowded_names: set = field(default_factory=set)
    # Every try, as (its field, the stand-in's time).
    tries: list = field(default_factory=list)


class AccountRoutes:
    def __init__(self, discord):
        self._discord = discord
        self._team_id = discord.next_id()
        self._profile = discord.profile = BotProfile()

    def table(self):
        commands = r"/applications/{application:\d+}/commands"
        return [
            ("GET", "/users/@me", self.get_user),
            ("PATCH", "/users/@me", self.edit_user),
            ("PATCH", "/applications/@me", self.edit_application),
            ("POST", "/users/@me/channels", self.open_dm),
            ("GET", "/users/@me/guilds", self.get_servers),
            ("GET", "/oauth2/applications/@me", self.get_application),
            ("GET", "/applications/@me", self.get_application),
            ("GET", commands, self.get_commands),
            ("PUT", commands, self.put_commands),
            ("GET", r"/guilds/{server:\d+}/members/{user:\d+}", self.get_member),
        ]

    async def get_user(self, request):
        avatar = self._profile.avatar
        digest = hashlib.md5(avatar).hexdigest() if avatar else None
        return json_response(self._discord.bot.payload() | {"avatar": digest})

    async def edit_user(self, request):
        fields = await request.json()
        if name := fields.get("username"):
            self._count_try("username")
            check_length("username", name, least=2, most=32)
            if name in self._profile.crowded_names:
                wording = "Too many users have this username, please try another."
                raise invalid_form("username", "USERNAME_TOO_MANY_USERS", wording)
            self._discord.bot.name = name
        if "avatar" in fields:
            self._count_try("avatar")
            kind, _, data = fields["avatar"].partition(";base64,")
            picture = base64.b64decode(data)
            if not kind.startswith("data:image/") or len(picture) > MAX_AVATAR_BYTES:
                raise invalid_form("avatar", "IMAGE_INVALID", "Invalid image data")
            self._profile.avatar = picture
        self._discord.gateway.dispatch("USER_UPDATE", self._discord.bot.payload())
        return await self.get_user(request)

    async def edit_application(self, request):
        description = (await request.json())["description"]
        check_length("description", description, most=400)
        self._profile.tries.append(("description", self._discord.clock()))
        self._profile.description = description or ""
        return await self.get_application(request)

    def _count_try(self, key):
        """This limit is answered with a 400, and no header tells of it."""
        now, tries = self._discord.clock(), self._profile.tries
        if sum(each == key and now - at < 3600 for each, at in tries) >= CHANGES_AN_HOUR:
            wording = f"You are changing your {key} too fast. Try again later."
            raise invalid_form(key, f"{key.upper()}_RATE_LIMIT", wording)
        tries.append((key, now))

    async def open_dm(self, request):
        if user := self._discord.users.get(int((await request.json())["recipient_id"])):
            # It may come at any moment, which must not shift the ids that follow.
            return json_response(self._discord.dm(user, user.id ^ WORKER_ONE).payload())
        raise ApiError(Refusal.INVALID_RECIPIENT)

    async def get_servers(self, request):
        return json_response([each.partial_payload() for each in self._discord.servers.values()])

    async def get_member(self, request):
        server = self._discord.servers.get(int(request.match_info["server"]))
        if server is None:
            raise ApiError(Refusal.UNKNOWN_GUILD)
        if member := server.members.get(int(request.match_info["user"])):
            return json_response(member.payload())
        raise ApiError(Refusal.UNKNOWN_MEMBER)

    async def get_application(self, request):
        discord = self._discord
        # When a team owns the application, its "owner" is a placeholder and not a person.
        owner = User(self._team_id, f"team{self._team_id}") if discord.team else discord.owner
        application = {
            "id": str(discord.application_id),
            "name": discord.bot.name,
            "description": self._profile.description,
            "icon": None,
            "bot_public": False,
            "bot_require_code_grant": False,
            "verify_key": "0" * 64,
            "flags": discord.application_flags,
            "approximate_guild_count": len(discord.servers),
            "owner": owner.payload(),
            "team": self._team() if discord.team else None,
        }
        return json_response(application)

    async def get_commands(self, request):
        self._check_application(request)
        return json_response(list(self._discord.commands.values()))

    async def put_commands(self, request):
        self._check_application(request)
        commands = await request.json()
        check_commands(commands)
        self._discord.commands = {each["name"]: self._registered(each) for each in commands}
        self._discord.command_syncs += 1
        return await self.get_commands(request)

    def _registered(self, command):
        earlier = self._discord.commands.get(command["name"])
        permissions = command.get("default_member_permissions")
        # Discord hands back more than it was given, which defeats a naive comparison.
        return {
            "description": "",
            **command,
            "id": earlier["id"] if earlier else str(self._discord.next_id()),
            "application_id": str(self._discord.application_id),
            "version": str(self._discord.next_id()),
            "default_member_permissions": None if permissions is None else str(permissions),
            "integration_types": command.get("integration_types") or [0],
        }

    def _team(self):
        members = [
            {
                "user": user.payload(),
                "team_id": str(self._team_id),
                "membership_state": INVITATION_ACCEPTED,
                "role": self._discord.team_roles.get(user, "admin"),
            }
            for user in self._discord.team
        ]
        return {
            "id": str(self._team_id),
            "name": "Team",
            "icon": None,
            "owner_user_id": str(self._discord.team[0].id),
            "members": members,
        }

    def _check_application(self, request):
        if int(request.match_info["application"]) != self._discord.application_id:
            raise ApiError(Refusal.UNKNOWN_APPLICATION)
