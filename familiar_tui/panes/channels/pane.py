"""Where the familiar listens, who is waiting to be let in, and each channel's mode and backdrop."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from familiar_engine.domain.chat import CONSOLE, Place, PlaceKind
from familiar_engine.domain.events import FilesChanged, Link, LinkChanged, PlacesChanged
from familiar_engine.engine import Engine
from familiar_tui.panes.channels.rows import COLUMNS, Row, all_rows, cells
from familiar_tui.panes.places import PlacePane, places_with_conversation, source_of
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.dialog import Confirm
from familiar_tui.widgets.attempts import attempt
from familiar_tui.widgets.page import Page
from familiar_tui.widgets.rows import Rows
from familiar_tui.widgets.text import NOTHING, entitle, one_line, plain


class ChannelsPane(PlacePane):
    DEFAULT_CSS = """
    ChannelsPane {
        Input { display: none; margin: 0 1; padding: 0 1; }
        Rows { height: 1fr; }
        Page { height: 25%; min-height: 5; max-height: 12; }
    }
    """
    TITLE = "Channels"
    WATCHES = (FilesChanged, LinkChanged, PlacesChanged)
    BINDINGS = [
        Binding(
            "s,space", "toggle_listening", "subscribe", tooltip="Subscribe, accept or unsubscribe"
        ),
        Binding("x", "refuse", show=False, tooltip="Decline a request, or withdraw from a server"),
        Binding("v", "call", show=False, tooltip="Join or leave this voice channel"),
        Binding(
            "l", "link", show=False, tooltip="Share a channel's memory with a call or the console"
        ),
        Binding("slash", "filter", "find", tooltip="Find a channel by name", priority=True),
        Binding("escape", "clear_filter", "back"),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._filter = Input(placeholder="Part of a channel's or a server's name", compact=True)
        self._rows: Rows[Row] = Rows(
            COLUMNS,
            partial(cells, engine),
            lambda row: row.place.id,
            title="Channels",
            empty="None matches.",
        )
        self._backdrop = Page(empty="None. Press b to write one.")

    @property
    def place(self) -> Place:
        return self._rows.current.place if self._rows.current else CONSOLE

    def compose(self) -> ComposeResult:
        yield self._filter
        yield self._rows
        yield self._backdrop

    async def paint(self) -> None:
        wanted = self._filter.value.strip().casefold()
        rows = all_rows(self.engine)
        self._rows.show(
            [r for r in rows if wanted in f"{r.place.label} {r.place.server_name}".casefold()]
        )
        self.on_rows_moved()

    def on_rows_moved(self) -> None:
        backdrop = self.engine.profile.backdrop(self.place.id)
        entitle(self._backdrop, one_line(f"Backdrop in force: {source_of(backdrop)}"))
        self._backdrop.show([(NOTHING, plain(backdrop.text))] if backdrop.text else [])
        entitle(self._rows, note=one_line(self._advice()))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "clear_filter":
            return self._filter.display
        return super().check_action(action, parameters)

    def on_rows_chosen(self) -> None:
        self.action_toggle_listening()

    async def on_input_changed(self) -> None:
        await self.repaint()

    def on_input_submitted(self) -> None:
        self._rows.focus()

    def action_filter(self) -> None:
        self._filter.display = True
        self.screen.set_focus(self._filter)  # At once, or the next keys would be taken as actions.

    def action_clear_filter(self) -> None:
        self._filter.clear()
        self._filter.display = False
        self._rows.focus()

    def action_toggle_listening(self) -> None:
        channels, place = self.engine.channels, self.place
        if place == CONSOLE:
            self.notify("It always listens in the console.")
        elif channels.listens(place):
            attempt(self, partial(channels.unsubscribe, place))
        else:
            attempt(self, partial(channels.subscribe, place))

    def action_call(self) -> None:
        calls = self.engine.discord.calls
        if self.place.kind is not PlaceKind.VOICE:
            self.notify("Choose a voice channel, marked ♪.")
        elif self.place.id == self.engine.profile.subscriptions.voice_channel:
            attempt(self, calls.leave, "Leaving")
        else:
            attempt(self, partial(calls.join, self.place.id), "Joining")

    def action_link(self) -> None:
        engine, place = self.engine, self.place
        if place != CONSOLE and place.kind is not PlaceKind.VOICE:
            self.notify("Choose the console, or a voice channel, marked ♪.")
            return

        def option(name: str, note: str, place_id: int | None) -> Option:
            link = partial(engine.channels.change, place, {"linked_channel": place_id})
            return Option(name, note, link)

        others = [x for x in places_with_conversation(engine) if x.server_id and x.id != place.id]
        options = [option("no channel", "it keeps to itself", None)]
        options += [option(each.label, each.server_name, each.id) for each in others]
        linked = engine.profile.sidecar(place.id).linked_channel
        now = next((each.label for each in others if each.id == linked), None)
        hint = "It shares memory as if it were that channel, whoever is listening."
        self.app.push_screen(Choose(f"Link {place.label} to", options, now, hint))

    def action_refuse(self) -> None:
        channels, place = self.engine.channels, self.place
        if self._rows.current and self._rows.current.asked_by:
            consequence = (
                "Any messages that are waiting there are erased, and it is not asked again."
            )
            dialog = Confirm(
                f"Decline {place.label}?", consequence, partial(channels.decline, place)
            )
        elif place.server_id is not None:
            places = (row.place for row in all_rows(self.engine))
            ids = {each.id for each in places if each.server_id == place.server_id}
            dialog = Confirm(
                f"Withdraw from {place.server_name}?",
                "Every channel there is unsubscribed, and its moderators lose the commands. "
                "History and backdrops are kept.",
                partial(channels.leave_server, place.server_id, ids),
            )
        else:
            self.notify("Choose a waiting request, or one of a server's channels.")
            return
        self.app.push_screen(dialog)

    def _advice(self) -> str:
        if (row := self._rows.current) and row.asked_by:
            return f"{row.asked_by} asks: s accepts, x declines"
        if row and row.lacks:
            return f"To answer here it needs the {row.lacks} permission"
        if self.place.kind is PlaceKind.VOICE:
            return "v joins or leaves its call, s subscribes to its chat, l links its memory"
        if self.engine.discord.status.link is not Link.CONNECTED:
            return "Connect Discord in set-up (^t) to pick from its channels"
        if not self.engine.discord.server_count:
            return "It is in no server yet: set-up (^t) has the invite link"
        return ""
