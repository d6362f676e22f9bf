"""Works out what was said, edited and deleted in a place while the bot was away."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import discord

from familiar_engine.domain.chat import Place, PlaceKind
from familiar_engine.platforms.discord.incoming.lost_reply import LostReply, lost_reply
from familiar_engine.platforms.discord.incoming.senses import Senses
from familiar_engine.platforms.discord.outlet import NETWORK_ERRORS
from familiar_engine.platforms.discord.translate import (
    PLATFORM,
    SPEECH,
    dm_with,
    is_own,
    owner_ids,
    place_of,
)

LATEST = 100  # One page of Discord's history.
READ_WITHIN = timedelta(hours=24)
ANSWERED_WITHIN = timedelta(minutes=30)

Channel = (
    discord.TextChannel
    | discord.VoiceChannel
    | discord.StageChannel
    | discord.Thread
    | discord.PartialMessageable
)


@dataclass(frozen=True, slots=True)
class Missed:
    # Oldest first, each with the reason for leaving it unanswered, if there is one.
    said: list[tuple[discord.Message, str]] = field(default_factory=list)
    edited: list[discord.Message] = field(default_factory=list)
    deleted: list[int] = field(default_factory=list)
    reply: LostReply | None = None


def subscribed(client: discord.Client, senses: Senses) -> Iterator[tuple[Channel, Place]]:
    """Discord lists no archived thread, and no DM: those that are known have to do."""
    subscriptions = senses.parts.profile.subscriptions
    for server in client.guilds:
        for channel in (*server.channels, *server.threads):
            ids = {channel.id, getattr(channel, "parent_id", None)}
            is_candidate = ids & subscriptions.text_channels
            if is_candidate and isinstance(channel, Channel):
                yield channel, place_of(channel)
    for place in senses.parts.history.places.known.values():
        if place.kind is PlaceKind.DM:
            yield client.get_partial_messageable(place.id), place


async def new_dms(client: discord.Client, senses: Senses) -> list[tuple[Channel, Place]]:
    """A DM can be found only by asking for it by name, so only operators' are."""
    parts, found = senses.parts, []
    for user_id in {*owner_ids(client.application), *parts.profile.settings.discord.operators}:
        with suppress(*NETWORK_ERRORS):
            dm = await client.create_dm(discord.Object(user_id))
            if dm.recipient and dm.id not in parts.history.places.known:
                found.append(dm_with(dm.recipient, dm.id))
    return [(client.get_partial_messageable(place.id), place) for place in found]


async def missed_in(
    client: discord.Client, senses: Senses, channel: Channel, place: Place, live: Collection[int]
) -> Missed:
    """`live` are the messages that the gateway has brought since, which wait for their turn."""
    parts, now = senses.parts, senses.parts.clock.now()
    is_new_dm = place.kind is PlaceKind.DM and place.id not in parts.history.places.known
    if not (is_new_dm or parts.profile.subscriptions.covers(place)) or not _may_look_back(channel):
        return Missed()
    horizon = now - READ_WITHIN
    if not is_new_dm:
        horizon = max(horizon, await _subscribed_since(senses, place))
    # Read first, so that whatever Discord's page then lacks was really deleted.
    posted = await parts.history.turns.posted_lately(place.id, PLATFORM, LATEST)
    held = [int(each) for each in posted if each.isdecimal()]
    if not held and not _may_have_news(channel, horizon):
        return Missed()

    page = [message async for message in channel.history(limit=LATEST)][::-1]
    stored = await senses.stored(place.id, [str(each.id) for each in page])
    spoken = [each for each in page if each.type in SPEECH and each.id not in live]
    unknown = [e for e in spoken if str(e.id) not in stored and e.created_at > horizon]
    own = [each for each in unknown if is_own(client, each)]
    if reply := await _lost_among(senses, place, own):
        unknown = [each for each in unknown if str(each.id) not in reply.message_ids]
    # Another familiar may share this account, and a backup may have been restored.
    last_answer = max((each.id for each in unknown if is_own(client, each)), default=0)
    if is_new_dm:  # What that one has answered was not meant for this one.
        unknown = [each for each in unknown if each.id > last_answer]

    def why_unanswered(message: discord.Message) -> str:
        if message.id < last_answer:
            return "missed, and its account has spoken since"
        return "missed, too long ago" if message.created_at < now - ANSWERED_WITHIN else ""

    said = await _never_erased(senses, place, [e for e in unknown if not is_own(client, e)])
    await _learn_members(said)
    return Missed(
        [(each, why_unanswered(each)) for each in said],
        [e for e in spoken if e.edited_at and str(e.id) in stored and not is_own(client, e)],
        await _deleted(channel, held, page),
        reply,
    )


async def _lost_among(senses: Senses, place: Place, own: list[discord.Message]) -> LostReply | None:
    """A reply that was erased is on Discord and not in the history, just as a lost one is."""
    reply = own and lost_reply(await senses.parts.history.turns.latest(place.id, LATEST), own)
    if not reply or (await senses.erasure.past()).any_since(reply.answers[0].at, place.id):
        return None
    return reply


async def _subscribed_since(senses: Senses, place: Place) -> datetime:
    since, now = await senses.follow_subscriptions(), senses.parts.clock.now()
    parent_id = None if place.kind is PlaceKind.PRIVATE_THREAD else place.parent_id
    return min(since.get(each or 0, now) for each in (place.id, parent_id))


def _may_look_back(channel: Channel) -> bool:
    if isinstance(channel, discord.PartialMessageable):
        return True
    return channel.permissions_for(channel.guild.me).read_message_history


def _may_have_news(channel: Channel, horizon: datetime) -> bool:
    if isinstance(channel, discord.PartialMessageable):
        return True
    return discord.utils.snowflake_time(channel.last_message_id or 0) > horizon


async def _never_erased(
    senses: Senses, place: Place, messages: list[discord.Message]
) -> list[discord.Message]:
    """What someone said before being forgotten is still on Discord."""
    if not messages:
        return []
    past, author_of = await senses.erasure.past(), senses.proxies.author_of
    return [
        each
        for each in messages
        if not past.cover(author_of(each).slug, place.id, str(each.id), each.created_at)
    ]


async def _learn_members(messages: list[discord.Message]) -> None:
    """History comes without nicknames and roles."""
    members: dict[int, discord.Member | discord.User] = {}
    for message in messages:
        author = message.author
        if message.guild and not author.bot and author.id not in members:
            members[author.id] = author
            with suppress(discord.NotFound):
                members[author.id] = await message.guild.fetch_member(author.id)
        message.author = members.get(author.id, author)


async def _deleted(channel: Channel, held: list[int], page: list[discord.Message]) -> list[int]:
    if held and not page:
        # An empty page is also how Discord answers a bot that may not look back.
        with suppress(discord.NotFound):
            await channel.fetch_message(held[-1])
            return []
    first_id = page[0].id if len(page) == LATEST else 0
    there = {each.id for each in page}
    return [each for each in held if each > first_id and each not in there]
