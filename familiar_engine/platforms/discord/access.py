"""Who can read a server's channels, from its roles and their overwrites."""

import discord

from familiar_engine.domain.readers import Grant, Readers

_VIEW = discord.Permissions.view_channel.flag
_HISTORY = discord.Permissions.read_message_history.flag
_CONNECT = discord.Permissions.connect.flag


class Access:
    """One server as it stands now. Its owner and administrators read everything, and the bot
    itself is no audience, so they are all left out."""

    def __init__(self, server: discord.Guild) -> None:
        self._server = server
        self._left_out = {server.owner_id, server.me and server.me.id}
        own_role = server.self_role
        self._roles = {
            role.id: role.permissions.value
            for role in server.roles
            if role != own_role and not role.permissions.administrator
        }
        self._giving = {
            flag: frozenset(id for id, permissions in self._roles.items() if permissions & flag)
            for flag in (_VIEW, _HISTORY, _CONNECT)
        }

    def readers_of(self, channel_id: int) -> Readers | None:
        """None for a channel that is gone, or hidden from the bot.

        It is looked up by id because the one that comes with an interaction has no overwrites.
        """
        server, channel = self._server, self._server.get_channel(channel_id)
        if not channel or server.unavailable or not server.me:
            return None
        if not channel.permissions_for(server.me).view_channel:
            return None
        has_voice = isinstance(channel, discord.VoiceChannel | discord.StageChannel)
        looking_back = (_HISTORY, _CONNECT) if has_voice else (_HISTORY,)
        return Readers(
            self._grant(channel, _VIEW),
            tuple(self._grant(channel, flag) for flag in looking_back),
            adults_only=channel.nsfw,
        )

    def _grant(self, channel: discord.abc.GuildChannel, flag: int) -> Grant:
        everyone_id = self._server.id  # The id of the role that everyone has.
        if everyone_id not in self._roles:
            return Grant()
        giving = self._giving[flag]
        roles: dict[int, bool] = {}
        members: dict[int, bool] = {}
        # The public `overwrites` spells out every permission of each, which is far slower.
        for each in channel._overwrites:
            if not (each.allow | each.deny) & flag:
                continue
            if each.id == everyone_id:
                giving = frozenset([everyone_id] if each.allow & flag else [])
            elif each.is_role() and each.id in self._roles:
                roles[each.id] = bool(each.allow & flag)
            elif each.is_member() and each.id not in self._left_out:
                members[each.id] = bool(each.allow & flag)
        everyone = everyone_id in giving
        return Grant(
            everyone, frozenset() if everyone else giving, *_split(roles), *_split(members)
        )


def _split(overwrites: dict[int, bool]) -> tuple[frozenset[int], frozenset[int]]:
    allowed = frozenset(id for id, is_allowed in overwrites.items() if is_allowed)
    return allowed, frozenset(overwrites) - allowed
