"""Opens what people attach: pictures, text files and voice notes."""

import asyncio
import codecs
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import discord

from familiar_engine.config.files import normalise
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.chat import Author
from familiar_engine.domain.events import SpeechUsed
from familiar_engine.domain.proxied import account_id_of
from familiar_engine.domain.recent import Recent
from familiar_engine.domain.speech import SpeechError
from familiar_engine.memory.parts import MemoryParts
from familiar_engine.platforms.discord.incoming.downloads import UnopenedError, download
from familiar_engine.platforms.discord.incoming.pictures import as_data_url
from familiar_engine.providers.requests import Ability
from familiar_engine.providers.speech.recordings import Recordings

MOST_PICTURES = 4
_MOST_BYTES = 20 * 1024 * 1024
_MOST_CHARACTERS = 6000  # Shared among a message's text files.
_DOWNLOAD_S = 15
_TRANSCRIPTION_S = 90
_PICTURES_HELD = 64
_TEXT_TYPES = ("json", "xml", "yaml", "toml", "javascript", "x-sh", "sql")


@dataclass(frozen=True, slots=True)
class Picture:
    """`trouble` says why it was not opened."""

    id: int
    name: str
    trouble: str = ""


class Attachments:
    def __init__(self, parts: MemoryParts, is_capped: Callable[[], bool]) -> None:
        self.album: Recent[int, str] = Recent(_PICTURES_HELD)
        self._parts = parts
        self._is_capped = is_capped
        self._recordings = Recordings(parts.profile, parts.secrets)
        self._recordings.on_use = lambda *use: parts.events.publish(SpeechUsed(*use))
        self._decoding = asyncio.Semaphore(2)

    @property
    def can_see(self) -> bool:
        return self._parts.models.can(Slot.MAIN_PROSE, Ability.VISION)

    async def pictures(self, files: Sequence[discord.Attachment]) -> tuple[Picture, ...]:
        """Puts them in the album."""
        pictures = list(filter(_is_picture, files))
        opened = await asyncio.gather(*map(self._picture, pictures[:MOST_PICTURES]))
        rest = pictures[MOST_PICTURES:]
        return (*opened, *(Picture(each.id, each.filename, "there are too many") for each in rest))

    async def notes(self, files: Sequence[discord.Attachment], sender: Author | None) -> list[str]:
        """Each in words: what it says, or else what it is."""
        share = _MOST_CHARACTERS // max(sum(map(_is_text, files)), 1)
        return await asyncio.gather(*(self._note(each, sender, share) for each in files))

    async def _picture(self, file: discord.Attachment) -> Picture:
        try:
            if self.can_see and file.id not in self.album:
                content = await self._whole(file)
                async with self._decoding:
                    self.album[file.id] = await asyncio.to_thread(as_data_url, content)
        except UnopenedError as error:
            return Picture(file.id, file.filename, str(error))
        return Picture(file.id, file.filename)

    async def _note(self, file: discord.Attachment, sender: Author | None, share: int) -> str:
        try:
            if file.is_voice_message():
                words = await self._transcript(file, sender)
                return f"[voice note: {_start_of(words, _MOST_CHARACTERS) or 'no words'}]"
            if _is_text(file):
                # A character takes four bytes at most.
                text = _decoded(await self._fetch(file, 4 * share + 8))
                return f"[attached {file.filename}:\n{_start_of(text, share)}\n]"
        except (UnopenedError, SpeechError) as error:
            return label_of(file, str(error))
        return label_of(file)

    async def _transcript(self, file: discord.Attachment, sender: Author | None) -> str:
        parts = self._parts
        if sender and replace(sender, user_id=account_id_of(sender)) in parts.history.unheard:
            raise UnopenedError("they have asked not to be heard")
        if not self._recordings.can_hear:
            raise UnopenedError("your hearing is not set up")
        if self._recordings.is_hosted and self._is_capped():
            raise UnopenedError("your budget was used up when it came")
        ogg = await self._whole(file)
        names = [parts.persona().name, *parts.profile.settings.aliases]
        try:
            async with parts.clock.timeout(_TRANSCRIPTION_S):
                return await self._recordings.transcribe(ogg, names)
        except TimeoutError:
            raise UnopenedError("it took too long") from None

    async def _whole(self, file: discord.Attachment) -> bytes:
        if file.size <= _MOST_BYTES:
            content = await self._fetch(file, _MOST_BYTES + 1)
            if len(content) <= _MOST_BYTES:
                return content
        raise UnopenedError("it is too large")

    async def _fetch(self, file: discord.Attachment, most_bytes: int) -> bytes:
        try:
            async with self._parts.clock.timeout(_DOWNLOAD_S):
                return await download(file.url, most_bytes)
        except TimeoutError:
            raise UnopenedError("it took too long") from None


def label_of(file: discord.Attachment, trouble: str = "") -> str:
    """What stands for it unopened."""
    why = trouble and f": {trouble}"
    if _is_picture(file):
        caption = f", described as: {_start_of(file.description, 300)}" if file.description else ""
        return f"[picture {file.filename}{caption}]"
    if file.is_voice_message():
        return f"[a voice note, which you cannot hear{why}]"
    return f"[attached {file.filename}, which you cannot open{why}]"


def _is_picture(file: discord.Attachment) -> bool:
    return (file.content_type or "").startswith("image/")


def _is_text(file: discord.Attachment) -> bool:
    family, _, kind = (file.content_type or "").partition(";")[0].partition("/")
    return family == "text" or (family == "application" and kind in _TEXT_TYPES)


def _decoded(start: bytes) -> str:
    """As an editor would read it. Its last character may have been cut in two."""
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = codecs.getincrementaldecoder("utf-16" if is_wide else "utf-8")().decode(start)
    except UnicodeDecodeError:
        text = start.decode("cp1252", errors="replace")
    if "\0" in text:
        raise UnopenedError("it is not text")
    return normalise(text).strip()


def _start_of(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… (the rest is left out)"
