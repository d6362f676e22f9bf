"""Checks a familiar's set-up, and says how to mend each fault. It changes nothing."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Literal

from familiar_engine.cast.files import CastFiles
from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.config.model_names import ENDPOINT, OPENROUTER, ModelName
from familiar_engine.config.secrets import Secrets, discord_token_names
from familiar_engine.conversation.live_files import LiveFiles
from familiar_engine.domain.calls import Slot
from familiar_engine.domain.errors import FamiliarError, FileError
from familiar_engine.domain.events import Events
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import HEARING_RATE
from familiar_engine.platforms.discord.directory import MISSING_INTENT
from familiar_engine.platforms.discord.inspection import inspect_bot
from familiar_engine.platforms.discord.voice.link import check_voice_libraries
from familiar_engine.platforms.microphone.devices import list_devices
from familiar_engine.providers import probes
from familiar_engine.providers.embedded.server import EmbeddedServer
from familiar_engine.providers.embedded_servers import why_unavailable
from familiar_engine.providers.speech.choice import recogniser_of, voice_of
from familiar_engine.providers.speech.hearing import Hearing
from familiar_engine.providers.speech.speaking import Speaking
from familiar_engine.providers.targets import Target, targets_of
from familiar_engine.transfer.large_files import check_history

_OLLAMA = "localhost:11434"


@dataclass(frozen=True, slots=True)
class Finding:
    grade: Literal["ok", "note", "fault"]
    topic: str
    text: str


async def examine(data: DataFolder, folder: FamiliarFolder) -> AsyncIterator[Finding]:
    try:
        files = LiveFiles(folder, Secrets(data.env_file), Events())
    except FamiliarError as error:
        yield Finding("fault", "files", str(error))
        return
    await files.lore()
    for finding in _files(files):
        yield finding
    targets = [target for slot in Slot for target in targets_of(slot, files.profile, files.secrets)]
    for target in dict.fromkeys(targets):
        try:
            yield await _model(target)
        except FamiliarError as error:
            yield Finding("fault", "model", f"{target.model.short}: {error}")
    async for finding in _voice(files):
        yield finding
    async for finding in _discord(files):
        yield finding


def _files(files: LiveFiles) -> Iterator[Finding]:
    problems = [*files.problems, *_in_sheets(files)]
    yield from (Finding("fault", "files", str(problem)) for problem in problems)
    if not problems:
        yield Finding("ok", "files", f"{files.folder.path} reads cleanly")
    if not files.persona.text:
        yield Finding(
            "note", "files", f"It has no persona yet. Write one in {files.folder.character}"
        )
    env = files.secrets.path
    if os.name == "posix" and env.exists() and env.stat().st_mode & 0o077:
        yield Finding("fault", "secrets", f"Others can read {env}. Mend it with chmod 600.")
    if files.folder.history.exists():
        try:
            check_history(files.folder.history, lambda *_: None)
            yield Finding("ok", "history", "history.db is sound")
        except FamiliarError as error:
            yield Finding("fault", "history", str(error))


def _in_sheets(files: LiveFiles) -> Iterator[FileError]:
    """The first error in each. `familiar facts check` lists them all."""
    sheets = CastFiles(files.folder)
    for entity in sheets.scan(files.persona.name).values():
        errors = (each for each in entity.sheet.check(ModelName.parse) if not each.is_warning)
        if error := next(errors, None):
            yield FileError(sheets.path_of(entity), f"line {error.line}", error.message)
    yield from sheets.problems


async def _model(target: Target) -> Finding:
    name = target.model.short
    if reason := why_unavailable(target):
        raise FamiliarError(f"{reason}. Run `familiar` and choose a model in its set-up.")
    if target.is_embedded:
        await (await EmbeddedServer.start(target.model.name)).stop()
        if target.missing_key:
            return Finding("note", "model", f"With no {target.missing_key}, {name} stands in")
        return Finding("ok", "model", f"{name} loads")
    if target.model.provider == OPENROUTER and target.api_base and target.api_key:
        await probes.check_openrouter_key(target.api_base, target.api_key)
        return Finding("ok", "model", f"{name}: OpenRouter accepts the key")
    if address := _own_server(target):
        served = await probes.list_models(address, target.api_key)
        if {target.model.name, f"{target.model.name}:latest"}.isdisjoint(served):
            listed = ", ".join(served[:10]) or "none"
            return Finding("note", "model", f"{name} is not among its server's models: {listed}")
        return Finding("ok", "model", f"{name} is served at {address}")
    return Finding("note", "model", f"{name} was not called. Test it in the Models pane.")


def _own_server(target: Target) -> str:
    if target.model.provider in ("ollama", "ollama_chat"):
        return probes.server_base(target.api_base or _OLLAMA)
    return target.model.url if target.model.provider == ENDPOINT else ""


async def _voice(files: LiveFiles) -> AsyncIterator[Finding]:
    """What a text-only familiar does without is a note, not a fault."""
    profile, secrets = files.profile, files.secrets
    try:
        check_voice_libraries()
        yield Finding("ok", "voice", "Opus and Discord's encryption load")
    except FamiliarError as error:
        yield Finding("fault", "voice", str(error))
    checks = (
        ("hears", recogniser_of(profile, secrets), _try_hearing),
        ("speaks", voice_of(profile, secrets), _try_speaking),
    )
    for job, choice, check in checks:
        if reason := choice.why_unavailable:
            yield Finding(
                "note", "voice", f"Nothing {job}: {reason}. See `familiar voice --download`."
            )
            continue
        try:
            await check(files)
            yield Finding("ok", "voice", f"{choice.title} {job}")
        except FamiliarError as error:
            yield Finding("fault", "voice", str(error))
    try:
        devices = await asyncio.to_thread(list_devices)
    except FamiliarError as error:
        yield Finding("note", "audio", str(error))
        return
    inputs, outputs = sum(d.is_input for d in devices), sum(d.is_output for d in devices)
    advice = (
        "" if inputs and outputs else " Calls on this machine need one of each; Discord does not."
    )
    yield Finding(
        "note" if advice else "ok", "audio", f"Microphones: {inputs}. Speakers: {outputs}.{advice}"
    )


async def _try_hearing(files: LiveFiles) -> None:
    async with Hearing(files.profile, files.secrets, Clock(), [], may_fall_back=False) as hearing:
        recogniser = hearing.new_recogniser(lambda _: None)
        recogniser.feed(bytes(HEARING_RATE // 5))
        await recogniser.finalize()
        await recogniser.close()
        if hearing.trouble:
            raise FamiliarError(hearing.trouble)


async def _try_speaking(files: LiveFiles) -> None:
    async with Speaking(files.profile, files.secrets, Clock(), may_fall_back=False) as speaking:
        async for _ in speaking.speak("Hi."):
            pass


async def _discord(files: LiveFiles) -> AsyncIterator[Finding]:
    token = files.secrets.get(*discord_token_names(files.folder.id))
    if not token:
        yield Finding("note", "discord", "There is no token. Enter one in the panel's set-up.")
        return
    try:
        bot = await inspect_bot(token)
    except FamiliarError as error:
        yield Finding("fault", "discord", str(error))
        return
    yield Finding("ok", "discord", f"The token is {bot.account_name}'s")
    if bot.reads_messages:
        yield Finding("ok", "discord", "Message Content Intent is on")
    else:
        yield Finding("fault", "discord", MISSING_INTENT)
    if not bot.server_count:
        yield Finding("note", "discord", f"It is in no server. Invite it: {bot.invite_link}")
    subscribed = files.profile.subscriptions
    visible = {listing.place.id: listing for listing in bot.listings}
    for channel_id in sorted(
        subscribed.text_channels | set(filter(None, [subscribed.voice_channel]))
    ):
        if not (listing := visible.get(channel_id)):
            text = f"Channel {channel_id} is a DM, archived, deleted, or needs View Channel"
            yield Finding("note", "discord", text)
        elif listing.lacks:
            yield Finding("fault", "discord", f"Give it {listing.lacks} in {listing.place.label}")
        elif listing.misses and channel_id in subscribed.text_channels:
            text = f"It could do more in {listing.place.label} with {'; '.join(listing.misses)}"
            yield Finding("note", "discord", text)
        else:
            yield Finding("ok", "discord", f"It has its permissions in {listing.place.label}")
