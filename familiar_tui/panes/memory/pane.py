"""What the familiar remembers: browsed, searched, corrected and forgotten."""

import asyncio
from functools import partial
from operator import attrgetter

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static

from familiar_engine.domain.chat import CONSOLE, SPOKEN, PlaceKind, Room
from familiar_engine.domain.events import (
    Event,
    FilesChanged,
    MemoriesChanged,
    PlacesChanged,
    TurnRecorded,
    TurnsRevised,
)
from familiar_engine.domain.memory import Memory
from familiar_engine.domain.text import printable
from familiar_engine.engine import Engine
from familiar_tui.cli.moments import parse_moment
from familiar_tui.panes.memory import rows
from familiar_tui.panes.memory.details import details_of
from familiar_tui.panes.memory.lens import Lens
from familiar_tui.panes.memory.rows import ALL, Entry, Subject
from familiar_tui.panes.pane import Pane, places_with_conversation
from familiar_tui.screens.ask import Ask
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.dialog import Confirm, TextEditor
from familiar_tui.widgets.attempts import attempt
from familiar_tui.widgets.rows import Rows
from familiar_tui.widgets.text import MUTED, WARY, one_line, plain
from familiar_tui.wording import counted

_EVERY_ROOM = "every room"


class MemoryPane(Pane):
    DEFAULT_CSS = """
    MemoryPane {
        #subjects { width: 24%; min-width: 22; max-width: 36; height: 1fr; }
        #finder { height: 3; padding: 0 1; }
        Input, Input:focus { width: 1fr; background: $background; background-tint: $background 0%; }
        #lens { width: auto; link-style: none; }
        #entries { height: 1fr; }
        VerticalScroll { height: 40%; min-height: 7; max-height: 16; padding: 0 1; }
        #status { height: auto; max-height: 2; padding: 0 1; }
    }
    """
    TITLE = "Memory"
    PAUSE_S = 0.2
    BINDINGS = [
        # With priority, so that words typed in the same burst are not taken for keys.
        Binding("slash", "find", "find", tooltip="Search as the familiar recalls", priority=True),
        Binding("escape", "stop_finding", show=False),
        Binding("e", "correct", "correct", tooltip="Correct this memory"),
        Binding("x,delete", "retire", "retire", tooltip="Retire this memory"),
        Binding("f", "forget", "forget", tooltip="Erase everything of this person"),
        Binding("w", "write", "write now", tooltip="Run the memory writer now"),
        Binding("a", "audience", show=False, tooltip="See memory as from one channel"),
        Binding("d", "date", show=False, tooltip="See what it believed on a date"),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._lens = Lens(engine)
        self._query = Input(placeholder="/ to search", compact=True, max_length=500)
        self._choices = Static(id="lens")
        self._subjects: Rows[Subject] = Rows(
            rows.SUBJECT_COLUMNS,
            rows.subject_cells,
            attrgetter("key"),
            title="About",
            id="subjects",
        )
        cells = partial(rows.entry_cells, engine)
        self._entries: Rows[Entry] = Rows(rows.ENTRY_COLUMNS, cells, rows.key_of, id="entries")
        self._text = Static()
        self._details = VerticalScroll(self._text, classes="box")
        self._status = Static(id="status")
        self._looking = asyncio.Lock()
        self._is_stale = True
        self._people_changes = 0

    def compose(self) -> ComposeResult:
        finder = Horizontal(self._query, self._choices, id="finder", classes="box")
        yield Horizontal(self._subjects, Vertical(finder, self._entries, self._details))
        yield self._status

    def on_mount(self) -> None:
        # The writer and the embedding model also move on with no event.
        self.set_interval(1, self._show_status)

    def take_focus(self) -> None:
        self._entries.focus()

    def hear(self, event: Event) -> None:
        changes = self.engine.mind.people.changes
        if isinstance(event, MemoriesChanged | TurnsRevised | PlacesChanged | FilesChanged) or (
            isinstance(event, TurnRecorded) and changes != self._people_changes
        ):
            self._people_changes, self._is_stale = changes, True
            self.invalidate()

    async def paint(self) -> None:
        async with self._looking:
            lens, query = self._lens, self._query.value.strip()
            was_stale, self._is_stale = self._is_stale, False
            if was_stale:
                await lens.refresh()
            is_new = query != lens.query
            if was_stale or is_new:
                await lens.search(query)
            self._subjects.show(lens.subjects(), at=ALL if is_new else None)
            self._choices.update(self._describe_lens())
            self._show_status()
            await self._show_entries(from_the_top=is_new)

    async def on_rows_moved(self, moved: Rows.Moved) -> None:
        if moved.rows is self._subjects:
            await self._show_entries(from_the_top=True)
        else:
            self._details.scroll_home(animate=False)
            await self._show_details()

    def on_rows_chosen(self, chosen: Rows.Chosen) -> None:
        if chosen.rows is self._subjects:
            self._entries.focus()
        elif self._memory:
            self.action_correct()

    def on_input_changed(self) -> None:
        attempt(self, self.paint)

    def on_input_submitted(self) -> None:
        self._entries.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "find":
            return self.screen.focused is not self._query
        if action in ("correct", "retire") and not self._memory:
            return None
        return None if action == "forget" and not self._person else True

    def action_find(self) -> None:
        self.screen.set_focus(self._query)

    def action_stop_finding(self) -> None:
        self._query.clear()
        self._entries.focus()

    def action_correct(self) -> None:
        if memory := self._memory:
            hint = "It keeps its audience and sources, and the old wording stays in its history."
            correct = partial(self._correct, memory)
            self.app.push_screen(TextEditor("Correct this memory", hint, memory.text, correct))

    def action_retire(self) -> None:
        if memory := self._memory:
            consequence = (
                f"“{memory.text[:300]}”\n\nIt is no longer believed. It stays in the history, "
                "and the messages that it came from can still be recalled."
            )
            retire = partial(self.engine.mind.retire, memory)
            self.app.push_screen(Confirm("Retire this memory?", consequence, retire))

    def action_forget(self) -> None:
        async def forget() -> None:
            self._report(await self.engine.mind.erasure.forget(slug))

        if slug := self._person:
            name = self.engine.mind.people.name_of(slug)
            consequence = (
                f"This erases all that {name} ({slug}) has said, the replies to it, every memory "
                "and summary made from it, their file with your notes, and the entities that they "
                "own. It cannot be undone."
            )
            self.app.push_screen(Confirm(f"Forget {name}?", consequence, forget))

    def action_write(self) -> None:
        async def write() -> None:
            self._report(await self.engine.mind.projectors.run_now("writer"))

        attempt(self, write)

    def action_audience(self) -> None:
        async def look_from(room: Room | None) -> None:
            self._lens.room = room
            self._look_again()

        label = self.engine.audiences.label
        options = [Option(_EVERY_ROOM, "all that it knows", partial(look_from, None))]
        for place in places_with_conversation(self.engine):
            has_calls = place == CONSOLE or place.kind is PlaceKind.VOICE
            for room in (Room(place.id), *([Room(place.id, SPOKEN)] if has_calls else [])):
                options.append(Option(label(room), place.server_name, partial(look_from, room)))
        at = label(self._lens.room) if self._lens.room else None
        hint = "Shows only what may be used in a reply there."
        self.app.push_screen(Choose("As seen from", options, at, hint))

    def action_date(self) -> None:
        async def look_back(text: str) -> None:
            self._lens.as_of = parse_moment(text, self.engine.clock.now(), zone) if text else None
            self._look_again()

        zone, as_of = self.engine.settings.zone, self._lens.as_of
        before = f"{as_of.astimezone(zone):%Y-%m-%d %H:%M}" if as_of else ""
        hint = "Such as 2025-06-03 18:00, yesterday or last Tuesday. Leave it blank for now."
        self.app.push_screen(Ask("What it believed on", hint, before, look_back))

    @property
    def _memory(self) -> Memory | None:
        entry = self._entries.current
        return entry if isinstance(entry, Memory) and not entry.retired_at else None

    @property
    def _person(self) -> str:
        subject = self._subjects.current
        if subject and (subject.key != ALL or self._subjects.has_focus):
            return rows.slug_in(subject.key)
        return rows.person_in(self._entries.current)

    async def _correct(self, memory: Memory, text: str) -> None:
        corrected = await self.engine.mind.correct(memory, text)
        await self.paint()
        self._entries.show(self._entries.items, at=rows.key_of(corrected))
        await self._show_details()

    def _look_again(self) -> None:
        self._is_stale = True
        attempt(self, self.paint)

    def _report(self, outcome: object) -> None:
        self.notify(printable(str(outcome)), markup=False, timeout=10)

    async def _show_entries(self, *, from_the_top: bool) -> None:
        subject = self._subjects.current
        assert subject
        entries = self._lens.entries(subject.key)
        top = rows.key_of(entries[0]) if from_the_top and entries else None
        self._entries.show(entries, at=top)
        self._entries.border_title = one_line(f"{subject.name} · {len(entries):,}")
        await self._show_details()

    async def _show_details(self) -> None:
        entry = self._entries.current
        title, text = await details_of(self.engine, entry) if entry else ("", self._advice())
        if entry is self._entries.current:
            self._details.border_title = one_line(title)
            self._text.update(text)
            self.refresh_bindings()

    def _advice(self) -> Content:
        lens, subject = self._lens, self._subjects.current
        if lens.query and subject and subject.key == ALL:
            advice = "Nothing is recalled for that. Try other words, or press esc to browse."
        elif lens.room or lens.as_of:
            advice = "Nothing is known from there and then. Press a or d to look more widely."
        elif subject and subject.key != ALL:
            advice = "Nothing has been learned of them yet. Press w to run the writer now."
        else:
            advice = (
                "Nothing has been learned yet. Talk to it in Live (1), then press w to run the "
                "writer. Markdown that you put in memory/lore/ shows here too."
            )
        return plain(advice, MUTED)

    def _describe_lens(self) -> Content:
        room, as_of = self._lens.room, self._lens.as_of
        where = self.engine.audiences.label(room) if room else _EVERY_ROOM
        when = f"{as_of.astimezone(self.engine.settings.zone):%d %b %Y}" if as_of else "now"
        return Content("").join(
            Content.assemble(
                (f"  {key} ", "b $footer-key-foreground"),
                one_line(text, f"@click=screen.in_pane({action!r})")
                .truncate(16, ellipsis=True)
                .stylize(WARY if is_set else ""),
                (" ▾", MUTED),
            )
            for key, action, text, is_set in (
                ("a", "audience", where, room),
                ("d", "date", when, as_of),
            )
        )

    def _show_status(self) -> None:
        if not self.display:
            return
        mind = self.engine.mind
        status = plain("Writer: ", MUTED) + one_line(mind.projectors.status("writer"))
        if self._lens.query and mind.recall.trouble:
            status = one_line(mind.recall.trouble, WARY)
        elif problems := mind.library.problems:
            count = counted(len(problems), "memory file")
            status = plain(f"{count} to mend", WARY) + plain(" · ", MUTED) + status
        if status != self._status.content:
            self._status.update(status)
