"""The questions that the Memory pane asks."""

from collections.abc import Awaitable, Callable
from functools import partial

from familiar_engine.domain.chat import CONSOLE, SPOKEN, PlaceKind, Room
from familiar_engine.domain.memory import Memory
from familiar_engine.engine import Engine
from familiar_tui.moments import parse_moment
from familiar_tui.panes.memory.lens import EVERY_ROOM, Lens
from familiar_tui.panes.places import places_with_conversation
from familiar_tui.screens.ask import Ask
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.dialog import Confirm, Dialog, TextEditor


def correcting(memory: Memory, correct: Callable[[str], Awaitable[object]]) -> Dialog:
    hint = "It keeps its audience and sources, and the old wording stays in its history."
    return TextEditor("Correct this memory", hint, memory.text, correct)


def retiring(engine: Engine, memory: Memory) -> Dialog:
    consequence = (
        f"“{memory.text[:300]}”\n\nIt is no longer believed. It stays in the history, "
        "and the messages that it came from can still be recalled."
    )
    return Confirm("Retire this memory?", consequence, partial(engine.mind.retire, memory))


def forgetting(engine: Engine, slug: str, report: Callable[[object], None]) -> Dialog:
    async def forget() -> None:
        report(await engine.mind.erasure.forget(slug))

    name = engine.mind.people.name_of(slug)
    consequence = (
        f"This erases all that {name} ({slug}) has said, the replies to it, every memory "
        "and summary made from it, their file with your notes, and the entities that they "
        "own. It cannot be undone."
    )
    return Confirm(f"Forget {name}?", consequence, forget)


def audience(lens: Lens, look_again: Callable[[], None]) -> Dialog:
    async def look_from(room: Room | None) -> None:
        lens.room = room
        look_again()

    label = lens.engine.audiences.label
    options = [Option(EVERY_ROOM, "all that it knows", partial(look_from, None))]
    for place in places_with_conversation(lens.engine):
        has_calls = place == CONSOLE or place.kind is PlaceKind.VOICE
        for room in (Room(place.id), *([Room(place.id, SPOKEN)] if has_calls else [])):
            options.append(Option(label(room), place.server_name, partial(look_from, room)))
    hint = "Shows only what may be used in a reply there."
    return Choose("As seen from", options, label(lens.room) if lens.room else None, hint)


def moment(lens: Lens, look_again: Callable[[], None]) -> Dialog:
    async def look_back(text: str) -> None:
        lens.as_of = parse_moment(text, lens.engine.clock.now(), zone) if text else None
        look_again()

    zone = lens.engine.settings.zone
    before = f"{lens.as_of.astimezone(zone):%Y-%m-%d %H:%M}" if lens.as_of else ""
    hint = "Such as 2025-06-03 18:00, yesterday or last Tuesday. Leave it blank for now."
    return Ask("What it believed on", hint, before, look_back)
