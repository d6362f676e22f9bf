"""Who a message pings, given its text and its `allowed_mentions`."""

import re

from .errors import check_length, invalid_form

USER_MENTION = re.compile(r"<@!?(\d+)>")
ROLE_MENTION = re.compile(r"<@&(\d+)>")
EVERYONE_MENTION = re.compile(r"@(everyone|here)")

MESSAGE_DEFAULT = {"parse": ["users", "roles", "everyone"], "replied_user": True}
INTERACTION_DEFAULT = {"parse": ["users"]}


def check_allowed_mentions(allowed):
    for kind in ("users", "roles"):
        check_length(f"allowed_mentions.{kind}", allowed.get(kind), most=100)
        if allowed.get(kind) and kind in allowed.get("parse", ()):
            raise invalid_form(
                "allowed_mentions",
                "MESSAGE_ALLOWED_MENTIONS_PARSE_EXCLUSIVE",
                f'parse:["{kind}"] and {kind}: [ids...] are mutually exclusive.',
            )


def pings_in(message, allowed):
    """A set such as {"everyone", "role:1", "user:2"}, where "everyone" covers @here too.

    Made-up ids count as well, so that a test which expects no pings cannot pass by accident.
    """
    users = _allowed_ids(USER_MENTION, message.content, allowed, "users")
    if message.replied and allowed.get("replied_user"):
        users.add(message.replied.author.id)
    pings = {f"user:{user_id}" for user_id in users}

    server = message.channel.server
    if server is None:
        return pings
    unrestricted = (
        message.webhook or message.channel.permissions_of(message.author).mention_everyone
    )
    for role_id in _allowed_ids(ROLE_MENTION, message.content, allowed, "roles"):
        if unrestricted or (role_id in server.roles and server.roles[role_id].mentionable):
            pings.add(f"role:{role_id}")
    everyone_allowed = unrestricted and "everyone" in allowed.get("parse", ())
    if everyone_allowed and EVERYONE_MENTION.search(message.content):
        pings.add("everyone")
    return pings


def _allowed_ids(pattern, content, allowed, kind):
    written = set(map(int, pattern.findall(content)))
    if kind in allowed.get("parse", ()):
        return written
    return written & set(map(int, allowed.get(kind) or ()))
