"""The forms of /edit. What a form cannot save comes back to whoever typed it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple

import discord

from familiar_engine.cast.checking import problems_of
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.cast.names import LONGEST_NAME
from familiar_engine.cast.standing import standing
from familiar_engine.cast.undoing import told
from familiar_engine.conversation.cast.editing import CastEditing
from familiar_engine.domain.chat import Audience, Caller
from familiar_engine.domain.errors import ChangedMeanwhileError, NotAllowedError
from familiar_engine.platforms.discord.commands.answers import (
    MODAL_TEXT_LIMIT,
    Modal,
    as_text,
    show,
)
from familiar_engine.platforms.discord.commands.cast_answers import listed_problems
from familiar_engine.platforms.discord.commands.interactions import who_and_where

_TITLE_LIMIT = 45
_MOST_PAGES = 4
_ROOM_TO_TYPE = 500
_PEOPLE = "Usernames, ids, role:ID or @everyone, with commas. "
DIRECTIVES = {
    "config": {
        "model": "provider:model or vendor/model",
        "context": "How much history it reads: 8k, count < 50, age_h < 24",
        "stream": 'lines or full, then any delimiters in quotes: lines "\\n\\n"',
        "avatar": "The address of a picture",
        "memory": "none, channel, guild or global",
    },
    "advanced": {
        "thinking": "minimal, low, medium or high",
        "collapse": "all, none, or some of: user assistant system",
        "safety": "One a line: off, hate medium, sexual channel.is_nsfw",
        "strip": 'What to cut from history, in quotes: "<br>". Or: nothing',
        "voice": "Its voice in a call",
    },
    "permissions": {
        "edit": _PEOPLE + "Blank: the owner alone",
        "view": _PEOPLE + "Blank: whoever may edit",
        "use": _PEOPLE + "Blank: everyone",
        "blacklist": "Usernames, ids or role:ID, with commas",
    },
}

Save = Callable[[Sequence[str], Caller], Awaitable[None]]


class Box(NamedTuple):
    label: str
    hint: str
    text: str
    is_long: bool = True
    limit: int = MODAL_TEXT_LIMIT


class Form(Modal):
    def __init__(self, editing: CastEditing, entity: Entity, boxes: list[Box], save: Save) -> None:
        super().__init__(entity.name[:_TITLE_LIMIT])
        if any(len(box.text) > box.limit for box in boxes):
            raise _too_long()
        self.boxes = boxes
        self._cast = editing.cast
        self._entity = entity
        self._save = save
        self._inputs = [self.add_box(*box) for box in boxes]

    async def on_submit(self, interaction: discord.Interaction, /) -> None:
        await interaction.response.defer(ephemeral=True, thinking=True)
        typed = [each.value for each in self._inputs]
        try:
            await self._save(typed, who_and_where(interaction)[0])
        except (NotAllowedError, ChangedMeanwhileError) as error:
            kept = "\n".join(filter(None, typed))
            await show(interaction, as_text(error)[:1000], kept, "entity.txt")
            return
        saved = self._cast.by_id(self._entity.id) or self._entity
        is_rewritten = saved.text != self._entity.text
        problems = await asyncio.to_thread(problems_of, self._cast, saved) if is_rewritten else []
        words = f"Saved {as_text(saved.name)}{', but:' if problems else '.'}"
        await show(interaction, words, listed_problems(problems), "problems.txt")


def facts_form(editing: CastEditing, entity: Entity) -> Form:
    async def save(typed: Sequence[str], caller: Caller) -> None:
        name, *pages = typed if has_name else (entity.name, *typed)
        is_same = [x.strip() for x in pages] == [box.text.strip() for box in boxes]
        text = entity.text if is_same else "\n".join(filter(None, pages))
        await editing.write(entity, text, caller, name=name.strip() or entity.name)

    has_name = entity.id != FAMILIAR
    boxes = _pages("Facts", "One a line: has silver hair, or $if mentioned: $respond", entity.text)
    naming = Box("Name", "What it is called in chat", entity.name, False, LONGEST_NAME)
    return Form(editing, entity, [naming, *boxes] if has_name else boxes, save)


def memories_form(editing: CastEditing, entity: Entity) -> Form:
    async def save(typed: Sequence[str], caller: Caller) -> None:
        await editing.write_memories(entity, "\n".join(typed), caller)

    hint = "One a line. It recalls those that bear on the talk, once $memory is set"
    return Form(editing, entity, _pages("Memories", hint, "\n".join(entity.memories)), save)


def directives_form(editing: CastEditing, entity: Entity, hints: Mapping[str, str]) -> Form:
    async def save(typed: Sequence[str], caller: Caller) -> None:
        await editing.set_directives(entity, dict(zip(hints, typed, strict=True)), caller)

    boxes = [
        Box(f"${name}", hint, standing(entity.sheet, name), is_long=name == "safety")
        for name, hint in hints.items()
    ]
    return Form(editing, entity, boxes, save)


def changes_form(editing: CastEditing, entity: Entity, audience: Audience) -> Form:
    async def save(typed: Sequence[str], caller: Caller) -> None:
        kept = {line.strip().partition(".")[0] for line in typed[0].splitlines()}
        dropped = [each for number, each in enumerate(latest, 1) if str(number) not in kept]
        await editing.undo_amendments(entity, dropped, caller)

    latest = editing.cast.amendments.known(entity, audience)[-15:]
    if not latest:
        raise NotAllowedError("The model has changed nothing in it that can be shown here.")
    lines = "\n".join(f"{n}. {told(each)[:250]}" for n, each in enumerate(latest, 1))
    return Form(
        editing, entity, [Box("What the model changed", "Delete a line to undo it", lines)], save
    )


def _pages(label: str, hint: str, text: str) -> list[Box]:
    """Discord trims a box's ends, so one never starts at a blank or an indented line."""
    pages = [""]
    for line in text.strip("\n").split("\n"):
        if len(pages[-1]) + len(line) > MODAL_TEXT_LIMIT - _ROOM_TO_TYPE and line[:1].strip():
            pages.append("")
        pages[-1] += f"{line}\n"
    pages = [page.removesuffix("\n") for page in pages if page]
    if len(pages) > _MOST_PAGES:
        raise _too_long()
    if len(pages) < _MOST_PAGES and len(pages[-1]) > MODAL_TEXT_LIMIT // 2:
        pages.append("")
    return [Box(f"{label}, continued" if n else label, hint, page) for n, page in enumerate(pages)]


def _too_long() -> NotAllowedError:
    return NotAllowedError("That is more than Discord's form holds. An operator can use the panel.")
