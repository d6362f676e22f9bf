"""Reads a message whole: its words and files, and whatever it quotes, forwards or embeds."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import discord

from familiar_engine.conversation.inbox import MAX_MESSAGE_CHARACTERS
from familiar_engine.domain.chat import Author, Message, Place
from familiar_engine.domain.proxied import used_by
from familiar_engine.platforms.discord.incoming import proxies
from familiar_engine.platforms.discord.incoming.attachments import label_of
from familiar_engine.platforms.discord.incoming.glimpses import Borrowed, Glimpse
from familiar_engine.platforms.discord.incoming.markup import Markup
from familiar_engine.platforms.discord.incoming.senses import Senses
from familiar_engine.platforms.discord.outlet import NETWORK_ERRORS, signer_of
from familiar_engine.platforms.discord.translate import address_of, is_own, surroundings_of
from familiar_engine.platforms.discord.webhooks import posed_as

_FETCH_S = 10


@dataclass(frozen=True, slots=True)
class Reader:
    """For the messages of one place. Without `may_open`, it fetches nothing."""

    client: discord.Client
    senses: Senses
    place: Place
    may_open: bool = False

    def envelope(self, message: discord.Message, account_id: str) -> Message:
        """Who sent it and where. `account_id` is of whoever spoke through a proxy, if known."""
        author = used_by(self._author(message), account_id) if account_id else self._author(message)
        return Message(
            self.place,
            author,
            "",
            message.created_at,
            platform_id=str(message.id),
            from_bot=message.author.bot and not self.senses.proxies.is_copy(message),
            is_forward=bool(message.message_snapshots),
            is_silent=message.flags.silent,
            surroundings=surroundings_of(message),
        )

    async def read(self, message: discord.Message, envelope: Message) -> tuple[Message, Glimpse]:
        quoted = await self._quoted(message)
        (text, glimpse), quote, forward = await asyncio.gather(
            self.contents(message, envelope.author), self._quote(quoted), self._forward(message)
        )
        heard = replace(
            envelope,
            text=text,
            address=address_of(self.client, message, quoted),
            replied_to=await self._speaker_of(quoted) if quoted else "",
        )
        return heard, replace(glimpse, quote=quote, forward=forward)

    async def contents(
        self, message: discord.Message, author: Author | None = None
    ) -> tuple[str, Glimpse]:
        """All that an edit can change: the text to store, and what is only shown."""
        attachments, files = self.senses.attachments, message.attachments
        if not self.may_open:
            return self._text(message, [label_of(each) for each in files]), Glimpse()
        notes, pictures = await asyncio.gather(
            attachments.notes(files, author or self._author(message)), attachments.pictures(files)
        )
        return self._text(message, notes), Glimpse(pictures, self.embeds(message))

    def embeds(self, message: discord.Message) -> str:
        is_copy = self.senses.proxies.is_copy(message)
        embeds = proxies.own_embeds(message) if is_copy else message.embeds
        return self._markup(message).embeds(embeds)

    def _text(self, message: discord.Message, notes: Sequence[str]) -> str:
        is_copy = self.senses.proxies.is_copy(message)
        words = proxies.own_words(message) if is_copy else message.content
        parts = [self._markup(message).plain(words), *notes, *_stickers(message)]
        if poll := message.poll:
            parts.append(f"[poll: {' / '.join([poll.question, *map(str, poll.answers)])}]")
        if message.message_snapshots:
            parts.append("[a forwarded message]")
        text = " ".join(parts).strip()[:MAX_MESSAGE_CHARACTERS]
        return text or ("[an embed]" if message.embeds else "")

    async def _quoted(self, message: discord.Message) -> discord.Message | None:
        if self.senses.proxies.is_copy(message):
            return await self._fetch(self.place.id, proxies.quoted_id(message))
        reference = message.reference
        if not reference or message.type is not discord.MessageType.reply:
            return None
        if reference.resolved is None:
            return await self._fetch(self.place.id, reference.message_id)
        return reference.resolved if isinstance(reference.resolved, discord.Message) else None

    async def _quote(self, quoted: discord.Message | None) -> Borrowed | None:
        if not quoted or not self.may_open:
            return None
        if await self.senses.stored(self.place.id, [str(quoted.id)]):
            # The history has its files in words already.
            text, embeds = self._text(quoted, []), ""
            pictures = await self.senses.attachments.pictures(quoted.attachments)
        else:
            text, glimpse = await self.contents(quoted)
            pictures, embeds = glimpse.pictures, glimpse.embeds
        text = f"{text} {embeds}".strip()
        borrowed = Borrowed(self.place.id, quoted.id, quoted.created_at, text, pictures)
        return self._signed(borrowed, quoted)

    async def _forward(self, message: discord.Message) -> Borrowed | None:
        if not (self.may_open and message.reference and message.message_snapshots):
            return None
        copy, markup = message.message_snapshots[0], self._markup(message)
        place_id, message_id = message.reference.channel_id, message.reference.message_id or 0
        # A forward does not say whose words it holds, and they may have asked to be forgotten.
        known = self.senses.parts.history.places.known
        is_in_reach = place_id in known or self.client.get_channel(place_id)
        source = await self._fetch(place_id, message_id) if is_in_reach else None
        notes, pictures = await asyncio.gather(
            self.senses.attachments.notes(
                copy.attachments, self._author(source) if source else None
            ),
            self.senses.attachments.pictures(copy.attachments),
        )
        parts = [markup.plain(copy.content), *notes, *_stickers(copy), markup.embeds(copy.embeds)]
        text = " ".join(parts).strip()
        borrowed = Borrowed(place_id, message_id, copy.created_at, text, pictures)
        return self._signed(borrowed, source) if source else borrowed

    def _signed(self, borrowed: Borrowed, source: discord.Message) -> Borrowed:
        name, speaker = self._name_of(source), self._author(source).slug
        return replace(borrowed, name=name, speaker=speaker, is_own=is_own(self.client, source))

    async def _fetch(self, place_id: int, message_id: int | None) -> discord.Message | None:
        if self.may_open and message_id:
            known = self.senses.parts.history.places.known.get(place_id, self.place)
            channel = self.client.get_partial_messageable(place_id, guild_id=known.server_id)
            with suppress(*NETWORK_ERRORS):
                async with self.senses.parts.clock.timeout(_FETCH_S):
                    return await channel.fetch_message(message_id)
        return None

    def _author(self, message: discord.Message) -> Author:
        return self.senses.proxies.author_of(message)

    async def _speaker_of(self, message: discord.Message) -> str:
        """One of the cast by its true name, however it had to be posted."""
        if message.webhook_id and is_own(self.client, message):
            return posed_as(message)
        if message.author == self.client.user and (name := signer_of(message.content)):
            stored = await self.senses.stored(self.place.id, [str(message.id)])
            # The history has no bold name, unless those were the familiar's own words.
            if not any(message.content in turn.text for turn in stored.values()):
                return name
        return self._name_of(message)

    def _name_of(self, message: discord.Message) -> str:
        is_familiars = message.author == self.client.user
        return self.senses.parts.persona().name if is_familiars else self._author(message).label

    def _markup(self, message: discord.Message) -> Markup:
        parts, own_id = self.senses.parts, self.client.user.id if self.client.user else 0
        return Markup(
            message, self.place, own_id, parts.persona().name, parts.profile.settings.zone
        )


def _stickers(message: discord.Message | discord.MessageSnapshot) -> list[str]:
    return [f"[sticker: {each.name}]" for each in message.stickers]
