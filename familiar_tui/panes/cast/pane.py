"""The familiar's sheet and its cast: written, bound, tried out and put back as they were."""

import asyncio
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from textual.app import ComposeResult
from textual.binding import Binding as Key
from textual.content import Content
from textual.widgets import ContentSwitcher

from familiar_engine.cast.bindings import Binding
from familiar_engine.cast.checking import problems_of
from familiar_engine.cast.entity import FAMILIAR, Entity
from familiar_engine.domain.events import CastChanged, FilesChanged, PlacesChanged
from familiar_engine.engine import Engine
from familiar_engine.facts import Problem
from familiar_tui.panes.cast import dialogs, rows
from familiar_tui.panes.cast.drafts import Drafts
from familiar_tui.panes.cast.playground import Playground
from familiar_tui.panes.pane import Pane
from familiar_tui.screens.ask import Ask
from familiar_tui.screens.dialog import Confirm
from familiar_tui.widgets.attempts import attempt
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.sheet_editor import SheetEditor
from familiar_tui.widgets.stack import Stack
from familiar_tui.widgets.text import BAD, MUTED, WARY, Outcome, entitle, one_line, plain

_EXAMPLE = (
    "Press e and write one fact a line, such as:\n"
    "has silver hair\n$if time.is_night: glows faintly\n$if mentioned: $respond"
)


class CastPane(Pane):
    DEFAULT_CSS = """
    CastPane {
        layout: horizontal;
        #entities { height: 1fr; }
        #bindings { height: 30%; min-height: 6; max-height: 10; }
        SheetEditor { height: 1fr; padding: 0 0 0 1; }
        Outcome { max-height: 2; padding: 0 1; }
        ContentSwitcher { height: 45%; }
        #changes, Playground { height: 1fr; }
    }
    """
    TITLE = "Cast"
    WATCHES = (CastChanged, FilesChanged, PlacesChanged)
    PAUSE_S = 0.15
    BINDINGS = [
        Key("ctrl+s", "save", "save", tooltip="Save the sheet"),
        Key("escape", "back", "back"),
        Key("n", "new", "new", tooltip="Create an entity"),
        Key("e", "edit", "edit", tooltip="Edit the sheet"),
        Key("t", "try", "try", tooltip="Try the sheet on a message"),
        Key("b", "bind", "bind", tooltip="Bind the entity to a channel or a server"),
        Key("h", "history", "history", tooltip="Show the changes, or the playground again"),
        Key("u", "undo", "undo", tooltip="Undo the change under the cursor"),
        Key("x,delete", "delete", show=False, tooltip="Delete the entity, or the binding"),
        Key("slash", "find", show=False, tooltip="Find an entity by name"),
        Key("d", "discard", show=False, tooltip="Discard what is not saved"),
        Key("m", "memories", show=False, tooltip="Edit the entity's memories"),
        Key("r", "rename", show=False, tooltip="Rename the entity"),
        Key("o", "adopt", show=False, tooltip="Take over a sheet that others wrote in"),
        Key("a", "try_as", show=False, tooltip="Try it as someone else"),
        Key("i", "try_in", show=False, tooltip="Try it in another channel"),
        Key("w", "try_nsfw", show=False, tooltip="Try it in an age-restricted channel, or not"),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._entities: Rows[Entity] = Rows(
            (Column(width=3, align="right"), Column(), Column(fits=True)),
            self._entity_cells,
            attrgetter("id"),
            title="Cast",
            id="entities",
        )
        self._bound: Rows[Binding] = Rows(
            (Column(),),
            lambda each: [one_line(rows.binding_label(engine, each))],
            str,
            title="Bound to",
            empty="Nowhere. Press b.",
            id="bindings",
        )
        self._changes: Rows[rows.Change] = Rows(
            rows.CHANGE_COLUMNS,
            partial(rows.change_cells, engine),
            lambda each: (type(each).__name__, each.id),
            title="Changes",
            empty="Nothing has changed yet. Edits, and facts that the model writes, appear here.",
            id="changes",
        )
        self._editor = SheetEditor(_EXAMPLE)
        self._drafts = Drafts(self._editor, engine.cast.familiar)
        self._problems = Outcome()
        self._playground = Playground(engine)
        self._lower = ContentSwitcher(self._playground, self._changes, initial="playground")
        self._painting = asyncio.Lock()

    def compose(self) -> ComposeResult:
        yield Stack(self._entities, self._bound, classes="side")
        yield Stack(Stack(self._editor, self._problems), self._lower, classes="pair")

    async def paint(self) -> None:
        async with self._painting:
            self._entities.show(list(self.engine.cast.entities))
            entity = self._entity
            self._drafts.open(entity)
            self._bound.display = entity.id != FAMILIAR
            self._bound.show(entity.bindings)
            entitle(self._editor, note=one_line(rows.ownership(self.engine, entity)))
            await self._check(entity.with_text(self._editor.text))
            if self._changes.display:
                self._changes.show(await rows.latest_changes(self.engine))
            self.refresh_bindings()

    def ready_for(self, action: str) -> None:
        if action == "undo":
            self._lower.current = self._changes.id

    def unsaved_names(self) -> list[str]:
        return [each.name for each in self.engine.cast.entities if self._drafts.has(each.id)]

    def on_rows_moved(self, moved: Rows.Moved) -> None:
        if moved.rows is self._entities:
            self._drafts.open(self._entity)
            attempt(self, self.paint)

    def on_rows_chosen(self, chosen: Rows.Chosen) -> None:
        if chosen.rows is self._changes:
            self.action_undo()
        elif chosen.rows is self._entities:
            self.action_edit()
        elif chosen.rows is self._playground.steps and (step := self._playground.steps.current):
            self._editor.move_cursor((max(0, step.line - 1), 0))
            self.action_edit()

    def on_text_area_changed(self) -> None:
        self.invalidate()

    def on_playground_changed(self) -> None:
        self.invalidate()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        match action:
            case "save" | "discard":
                return self._editor.has_focus or self._drafts.has(self._entity.id)
            case "back":
                return not self._entities.has_focus
            case "undo":
                return self._changes.display and bool(self._changes.items)
            case "bind" | "delete" | "rename":
                return self._entity.id != FAMILIAR or None
            case "adopt":
                return not self.engine.cast.is_trusted(self._entity)
        return True

    def action_back(self) -> None:
        self._entities.focus()

    def action_find(self) -> None:
        self.app.push_screen(dialogs.finding(self._entities))

    def action_edit(self) -> None:
        self._editor.focus()

    def action_save(self) -> None:
        async def save() -> None:
            await self._drafts.save(self.engine.cast_editing)
            await self.paint()

        attempt(self, save)

    def action_discard(self) -> None:
        async def discard() -> None:
            self._drafts.discard(self._entity)

        self.app.push_screen(Confirm("Discard?", "The sheet goes back to what is saved.", discard))

    def action_new(self) -> None:
        async def create(name: str) -> None:
            entity = await self.engine.cast_editing.create(name)
            self._entities.show(list(self.engine.cast.entities), at=entity.id)
            await self.paint()
            self._editor.focus()

        self.app.push_screen(Ask("New entity", "Name a character, a place or an item.", "", create))

    def action_try(self) -> None:
        self._lower.current = self._playground.id
        self._playground.message.focus()

    async def action_history(self) -> None:
        is_shown = self._changes.display
        self._lower.current = self._playground.id if is_shown else self._changes.id
        await self.repaint()
        (self._entities if is_shown else self._changes).focus()

    def action_undo(self) -> None:
        if change := self._changes.current:
            self.app.push_screen(dialogs.undoing(self.engine, change))

    def action_delete(self) -> None:
        if not self._bound.has_focus:
            self.app.push_screen(dialogs.deleting(self.engine, self._entity))
        elif binding := self._bound.current:
            self.app.push_screen(dialogs.unbinding(self.engine, self._entity, binding))

    def action_bind(self) -> None:
        self.app.push_screen(dialogs.binding(self.engine, self._entity))

    def action_memories(self) -> None:
        self.app.push_screen(dialogs.memories(self.engine, self._entity))

    def action_rename(self) -> None:
        self.app.push_screen(dialogs.renaming(self.engine, self._entity))

    def action_adopt(self) -> None:
        self.app.push_screen(dialogs.adopting(self.engine, self._entity))

    def action_try_as(self) -> None:
        self._playground.ask_author()

    def action_try_in(self) -> None:
        self._playground.ask_place()

    async def action_try_nsfw(self) -> None:
        await self._playground.toggle_nsfw()

    @property
    def _entity(self) -> Entity:
        return self._entities.current or self.engine.cast.familiar

    async def _check(self, draft: Entity) -> None:
        unsaved = plain(" · not saved", WARY) if self._drafts.has(draft.id) else ""
        entitle(self._editor, one_line(draft.name) + unsaved)
        problems = await asyncio.to_thread(problems_of, self.engine.cast, draft)
        if draft.text != self._editor.text:
            return  # Another painting is on its way.
        self._editor.mark(problems)
        self._problems.show(self._nearest(problems) if problems else "")
        await self._playground.show(draft)

    def _nearest(self, problems: Sequence[Problem]) -> Content:
        row = self._editor.cursor_location[0] + 1
        nearest = min(problems, key=lambda each: (each.line != row, each.is_warning))
        more = plain(f" (+{len(problems) - 1})", MUTED) if problems[1:] else ""
        return one_line(nearest, WARY if nearest.is_warning else BAD) + more

    def _entity_cells(self, entity: Entity) -> list[Content]:
        mark = plain("")
        if self._drafts.has(entity.id):
            mark = plain("●", WARY)
        elif entity.is_compiled and entity.sheet.problems:
            mark = plain("!", BAD)
        is_idle = entity.id != FAMILIAR and not entity.bindings
        return [plain(entity.id, MUTED), one_line(entity.name, MUTED if is_idle else ""), mark]
