"""What the panes that point at a place share."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from textual.binding import Binding

from familiar_engine.config.profile import Backdrop
from familiar_engine.domain.chat import CONSOLE, Mode, Place, PlaceKind, Standing
from familiar_engine.engine import Engine
from familiar_tui.panes.pane import Pane
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.dialog import TextEditor
from familiar_tui.screens.settings_form import SettingsForm
from familiar_tui.widgets.rows import Rows


class PlacePane(Pane):
    """A pane with a cursor on a place."""

    BINDINGS = [
        Binding("m", "mode", "mode", tooltip="Set the channel's mode"),
        Binding("b", "backdrop", "backdrop", tooltip="Edit the channel's backdrop"),
        Binding("t", "typing", show=False, tooltip="Set how it types in this channel"),
        Binding("c", "screen.show('context')", "context", tooltip="See the channel's last prompt"),
    ]

    @property
    def place(self) -> Place:
        return CONSOLE

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        # Nothing is said in a forum itself: each post has its own mode and backdrop.
        if action in ("mode", "backdrop", "typing") and self.place.kind is PlaceKind.FORUM:
            return None
        return True

    def action_mode(self) -> None:
        profile, place = self.engine.profile, self.place
        choose = partial(self.engine.channels.set_mode, place)
        options = [Option(mode, mode.summary, partial(choose, mode)) for mode in Mode]
        shadowed = profile.backdrop(place.id).source == "channel"
        hint = "Its own backdrop replaces any mode's instructions." if shadowed else ""
        self.app.push_screen(
            Choose(f"Mode of {place.label}", options, profile.mode(place.id), hint)
        )

    def action_typing(self) -> None:
        title = f"Typing in {self.place.label}"
        self.app.push_screen(SettingsForm(self.engine, title, "typing_simulation.", self.place))

    def action_backdrop(self) -> None:
        profile, place = self.engine.profile, self.place
        before = profile.sidecar(place.id).backdrop or ""
        otherwise = source_of(profile.instructions(profile.mode(place.id)))
        self.app.push_screen(
            TextEditor(
                f"Backdrop of {place.label}",
                f"Sets the scene for every reply here. Leave it blank to use {otherwise}.",
                before,
                partial(self.engine.channels.set_backdrop, place, before),
            )
        )


def source_of(backdrop: Backdrop) -> str:
    if not backdrop.path:
        return "nothing"
    file = f"{backdrop.path.parent.name}/{backdrop.path.name}"
    return f"_default/{file}" if backdrop.source == "default" else file


def places_with_conversation(engine: Engine) -> list[Place]:
    """The console, then each server's channels, then DMs. Those it has declined are left out."""
    known = engine.history.places
    subscribed = engine.profile.subscriptions.text_channels
    places = {
        id: place
        for id, place in engine.places_in_sight().items()
        if id in subscribed or id in known.known
    }
    return sorted(
        (place for place in places.values() if known.standing(place.id) is not Standing.DECLINED),
        key=lambda each: (each != CONSOLE, each.server_id is None, each.server_name, each.label),
    )


def short_label(place: Place, among: Rows[Place] | None = None) -> str:
    """For a list, in which a thread follows its channel, if that is listed."""
    if not place.parent_id:
        return place.label
    return f"└ {place.name}" if among is None or place.parent_id in among.keys else place.name


def choose_place(
    title: str,
    places: Sequence[Place],
    take: Callable[[Place], Awaitable[object]],
    hint: str = "",
    at: Place | None = None,
) -> Choose:
    options = [Option(each.label, each.server_name, partial(take, each)) for each in places]
    return Choose(title, options, at.label if at else None, hint)


def find_place(rows: Rows[Place]) -> Choose:
    async def go_to(place: Place) -> None:
        rows.go_to(place.id)

    return choose_place("Go to", rows.items, go_to)
