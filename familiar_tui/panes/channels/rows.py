"""Every channel that the familiar knows or can see, as a row of a table."""

from dataclasses import dataclass

from textual.content import Content

from familiar_engine.domain.chat import CONSOLE, SPOKEN, TYPED, Place, PlaceKind, Standing
from familiar_engine.engine import Engine
from familiar_tui.panes.places import short_label
from familiar_tui.widgets.rows import Column
from familiar_tui.widgets.text import BAD, GOOD, MUTED, WARY, one_line, plain

COLUMNS = (
    Column(width=1),
    Column("Channel", most=44),
    Column("Server", most=32),
    Column("Mode", width=20),
    Column("Backdrop", width=8, needs=96),
    Column("State", width=12),
)


@dataclass(frozen=True, slots=True)
class Row:
    place: Place
    lacks: str = ""
    asked_by: str = ""


def all_rows(engine: Engine) -> list[Row]:
    """Requests first, then the console, then the rest as Discord lists them."""
    places = engine.history.places
    rows = {knock.place.id: Row(knock.place, asked_by=knock.asked_by) for knock in places.knocks}
    rows[CONSOLE.id] = Row(CONSOLE)
    for listing in engine.discord.listings():
        rows.setdefault(listing.place.id, Row(listing.place, listing.lacks))
    rows |= {id: Row(place) for id, place in places.known.items() if id not in rows}
    for unseen_id in sorted(engine.profile.subscriptions.text_channels - rows.keys()):
        rows[unseen_id] = Row(Place(unseen_id, PlaceKind.CHANNEL, str(unseen_id)))
    position = {id: index for index, id in enumerate(rows)}

    def after_its_channel(row: Row) -> tuple[int, bool]:
        parent_id = row.place.parent_id
        if parent_id and parent_id in position and not row.asked_by:
            return position[parent_id], True
        return position[row.place.id], False

    return sorted(rows.values(), key=after_its_channel)


def cells(engine: Engine, row: Row) -> list[Content]:
    place, own = row.place, engine.profile.sidecar(row.place.id)
    is_heard = place == CONSOLE or engine.channels.listens(place)
    style = "" if is_heard or row.asked_by else MUTED
    mark = plain("●", GOOD) if is_heard else plain("·", MUTED)
    thread = SPOKEN if place.kind is PlaceKind.VOICE and not is_heard else TYPED
    is_forum = place.kind is PlaceKind.FORUM
    mode = "each post's own" if is_forum else engine.profile.mode(place.id, thread)
    return [
        plain("?", WARY) if row.asked_by else mark,
        one_line(place.label if row.asked_by else short_label(place), style),
        one_line(place.server_name, MUTED),
        plain(mode, style if own.mode else MUTED),
        plain("its own" if own.backdrop else "", style),
        _state(engine, row),
    ]


def _state(engine: Engine, row: Row) -> Content:
    subscriptions = engine.profile.subscriptions
    if row.asked_by:
        return plain("waiting", WARY)
    if row.lacks:
        return plain("cannot speak" if row.lacks in ("Connect", "Speak") else "cannot write", BAD)
    if row.place.id == subscriptions.voice_channel:
        return plain("joins calls", GOOD)
    if row.place.id in subscriptions.text_channels:
        return plain("subscribed", GOOD)
    if subscriptions.covers(row.place):
        return plain("with parent", GOOD)
    if engine.channels.listens(row.place):
        return plain("by a route", GOOD)
    declined = engine.history.places.standing(row.place.id) is Standing.DECLINED
    return plain("declined" if declined else "", MUTED)
