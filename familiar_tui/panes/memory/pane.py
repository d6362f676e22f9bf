"""What the familiar remembers: browsed, searched, corrected and forgotten."""

import asyncio
from functools import partial
from operator import attrgetter

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input

from familiar_engine.domain.events import (
    Event,
    FilesChanged,
    MemoriesChanged,
    PlacesChanged,
    TurnRecorded,
    TurnsRevised,
)
from familiar_engine.domain.memory import Memory
from familiar_engine.domain.text import counted
from familiar_engine.engine import Engine
from familiar_tui.panes.memory import dialogs, rows
from familiar_tui.panes.memory.details import details_of
from familiar_tui.panes.memory.lens import Lens
from familiar_tui.panes.memory.rows import ALL, Entry, Subject
from familiar_tui.panes.pane import Pane
from familiar_tui.widgets.attempts import attempt, tell
from familiar_tui.widgets.page import Page
from familiar_tui.widgets.rows import Rows
from familiar_tui.widgets.stack import Stack
from familiar_tui.widgets.text import MUTED, WARY, Line, Outcome, entitle, keyed, one_line, plain


class MemoryPane(Pane):
    DEFAULT_CSS = """
    MemoryPane {
        #boxes { layout: horizontal; }
        #finder { height: 3; padding: 0 1; }
        Input { width: 1fr; }
        #lens { width: auto; }
        #entries { height: 1fr; }
        Page { height: 45%; min-height: 6; max-height: 16; }
        Outcome { max-height: 2; padding: 0 1; }
    }
    """
    TITLE = "Memory"
    PAUSE_S = 0.2
    MAY_BE_SLOW = True
    BINDINGS = [
        # With priority, so that words typed in the same burst are not taken for keys.
        Binding("slash", "find", "find", tooltip="Search as the familiar recalls", priority=True),
        Binding("escape", "stop_finding", "back"),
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
        self._query = Input(placeholder="/ to search", compact=True, max_length=500, classes="bare")
        self._choices = Line(id="lens")
        self._subjects: Rows[Subject] = Rows(
            rows.SUBJECT_COLUMNS,
            rows.subject_cells,
            attrgetter("key"),
            title="About",
            classes="box side",
        )
        cells = partial(rows.entry_cells, engine)
        self._entries: Rows[Entry] = Rows(rows.ENTRY_COLUMNS, cells, rows.key_of, id="entries")
        self._details = Page()
        self._status = Outcome()
        self._looking = asyncio.Lock()
        self._is_stale = True
        self._people_changes = 0

    def compose(self) -> ComposeResult:
        finder = Horizontal(self._query, self._choices, id="finder", classes="box")
        found = Stack(finder, Stack(self._entries, self._details, classes="pair"))
        yield Stack(self._subjects, found, id="boxes")
        yield self._status

    def tick(self) -> None:
        self._show_status()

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
            self._choices.show(self._describe_lens())
            self._show_status()
            await self._show_entries(from_the_top=is_new)

    async def on_rows_moved(self, moved: Rows.Moved) -> None:
        if moved.rows is self._subjects:
            await self._show_entries(from_the_top=True)
        else:
            await self._show_details()

    def on_rows_chosen(self, chosen: Rows.Chosen) -> None:
        if chosen.rows is self._subjects:
            self._entries.focus()
        elif self._memory:
            self.action_correct()

    def on_input_changed(self) -> None:
        attempt(self, self.paint, "Searching")

    def on_input_submitted(self) -> None:
        self._entries.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "find":
            return self.screen.focused is not self._query
        if action == "stop_finding":
            return self.screen.focused is self._query or bool(self._query.value)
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
            self.app.push_screen(dialogs.correcting(memory, partial(self._correct, memory)))

    def action_retire(self) -> None:
        if memory := self._memory:
            self.app.push_screen(dialogs.retiring(self.engine, memory))

    def action_forget(self) -> None:
        if slug := self._person:
            self.app.push_screen(dialogs.forgetting(self.engine, slug, partial(tell, self)))

    def action_write(self) -> None:
        async def write() -> None:
            tell(self, await self.engine.mind.projectors.run_now("writer"))

        attempt(self, write, "Running the writer")

    def action_audience(self) -> None:
        self.app.push_screen(dialogs.audience(self._lens, self._look_again))

    def action_date(self) -> None:
        self.app.push_screen(dialogs.moment(self._lens, self._look_again))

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

    async def _show_entries(self, *, from_the_top: bool) -> None:
        subject = self._subjects.current
        assert subject
        entries = self._lens.entries(subject.key)
        top = rows.key_of(entries[0]) if from_the_top and entries else None
        self._entries.empty = self._lens.why_empty(subject.key)
        self._entries.show(entries, at=top)
        entitle(self._entries, one_line(f"{subject.name} · {len(entries):,}"))
        await self._show_details()

    async def _show_details(self) -> None:
        entry = self._entries.current
        title, paragraphs = await details_of(self.engine, entry) if entry else ("", [])
        if entry is self._entries.current:
            self._details.display = bool(entry)
            entitle(self._details, one_line(title))
            self._details.show(paragraphs)
            self.refresh_bindings()

    def _describe_lens(self) -> Content:
        lens = self._lens
        return Content().join(
            Content.assemble(
                "  ",
                keyed(key, text, f"screen.in_pane({action!r})"),
                (" ▾", WARY if is_set else MUTED),
            )
            for key, action, text, is_set in (
                ("a", "audience", lens.where, lens.room),
                ("d", "date", lens.when, lens.as_of),
            )
        )

    def _show_status(self) -> None:
        mind = self.engine.mind
        status = plain("Writer: ", MUTED) + one_line(mind.projectors.status("writer"))
        if self._lens.query and mind.recall.trouble:
            status = one_line(mind.recall.trouble, WARY)
        elif problems := mind.library.problems:
            count = counted(len(problems), "memory file")
            status = plain(f"{count} to mend", WARY) + plain(" · ", MUTED) + status
        self._status.show(status)
