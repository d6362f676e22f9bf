"""Where the familiar listens, who is waiting to be let in, and each channel's mode and backdrop."""

from dataclasses import dataclass
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static

from familiar_engine.domain.chat import CONSOLE, SPOKEN, TYPED, Place, PlaceKind, Standing
from familiar_engine.domain.events import FilesChanged, Link, LinkChanged, PlacesChanged
from familiar_engine.engine import Engine
from familiar_tui.panes.pane import PlacePane, places_with_conversation, source_of
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.dialog import Confirm
from familiar_tui.widgets.attempts import attempt
from familiar_tui.widgets.rows import Column, Rows
from familiar_tui.widgets.text import BAD, GOOD, MUTED, WARY, one_line, plain

_COLUMNS = (
    Column(width=1),
    Column("Channel", share=3),
    Column("Server", share=3),
    Column("Mode", width=20),
    Column("Backdrop", width=8, needs=96),
    Column("State", width=12),
)


@dataclass(frozen=True, slots=True)
class Row:
    place: Place
    lacks: str = ""
    asked_by: str = ""


class ChannelsPane(PlacePane):
    DEFAULT_CSS = """
    ChannelsPane {
        Input { display: none; margin: 0 1; }
        Rows { height: 1fr; }
        VerticalScroll { height: 30%; min-height: 6; max-height: 12; padding: 0 1; }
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
        Binding("escape", "clear_filter", show=False),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._filter = Input(placeholder="Part of a channel's or a server's name", compact=True)
        self._rows: Rows[Row] = Rows(
            _COLUMNS, self._cells, lambda row: row.place.id, title="Channels", empty="None matches."
        )
        self._backdrop = Static()
        self._details = VerticalScroll(self._backdrop, classes="box")

    @property
    def place(self) -> Place:
        return self._rows.current.place if self._rows.current else CONSOLE

    def compose(self) -> ComposeResult:
        yield self._filter
        yield self._rows
        yield self._details

    async def paint(self) -> None:
        wanted = self._filter.value.strip().casefold()
        rows = self._all_rows()
        self._rows.show(
            [r for r in rows if wanted in f"{r.place.label} {r.place.server_name}".casefold()]
        )
        self.on_rows_moved()

    def on_rows_moved(self) -> None:
        backdrop = self.engine.profile.backdrop(self.place.id)
        self._details.border_title = one_line(f"Backdrop in force: {source_of(backdrop)}")
        self._backdrop.update(plain(backdrop.text or "None. Press b to write one."))
        self._rows.border_subtitle = one_line(self._advice())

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
            attempt(self, calls.leave)
        else:
            attempt(self, partial(calls.join, self.place.id))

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
            ids = {
                row.place.id for row in self._all_rows() if row.place.server_id == place.server_id
            }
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

    def _all_rows(self) -> list[Row]:
        places = self.engine.history.places
        rows = {
            knock.place.id: Row(knock.place, asked_by=knock.asked_by) for knock in places.knocks
        }
        rows[CONSOLE.id] = Row(CONSOLE)
        for listing in self.engine.discord.listings():
            rows.setdefault(listing.place.id, Row(listing.place, listing.lacks))
        for place in places.known.values():
            rows.setdefault(place.id, Row(place))
        for unseen_id in sorted(self.engine.profile.subscriptions.text_channels - rows.keys()):
            rows[unseen_id] = Row(Place(unseen_id, PlaceKind.CHANNEL, str(unseen_id)))
        return list(rows.values())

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

    def _cells(self, row: Row) -> list[Content]:
        profile, place = self.engine.profile, row.place
        is_heard = place == CONSOLE or self.engine.channels.listens(place)
        style = "" if is_heard or row.asked_by else MUTED
        mark = (
            plain("?", WARY)
            if row.asked_by
            else plain("●", GOOD)
            if is_heard
            else plain("·", MUTED)
        )
        name = f"└ {place.name}" if place.parent_id and not row.asked_by else place.label
        thread = SPOKEN if place.kind is PlaceKind.VOICE and not is_heard else TYPED
        is_forum = place.kind is PlaceKind.FORUM
        mode = "each post's own" if is_forum else profile.mode(place.id, thread)
        return [
            mark,
            one_line(name, style),
            one_line(place.server_name, MUTED),
            plain(mode, style if profile.sidecar(place.id).mode else MUTED),
            plain("its own" if profile.sidecar(place.id).backdrop else "", style),
            self._state(row),
        ]

    def _state(self, row: Row) -> Content:
        subscriptions = self.engine.profile.subscriptions
        if row.asked_by:
            return plain("waiting", WARY)
        if row.lacks:
            return plain(
                "cannot speak" if row.lacks in ("Connect", "Speak") else "cannot write", BAD
            )
        if row.place.id == subscriptions.voice_channel:
            return plain("joins calls", GOOD)
        if row.place.id in subscriptions.text_channels:
            return plain("subscribed", GOOD)
        if subscriptions.covers(row.place):
            return plain("with parent", GOOD)
        if self.engine.channels.listens(row.place):
            return plain("by a route", GOOD)
        declined = self.engine.history.places.standing(row.place.id) is Standing.DECLINED
        return plain("declined" if declined else "", MUTED)
