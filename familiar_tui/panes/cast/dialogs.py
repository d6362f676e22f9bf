"""The questions that the Cast pane asks about an entity."""

from functools import partial

from familiar_engine.cast.bindings import Binding, Reach
from familiar_engine.cast.entity import Entity
from familiar_engine.conversation.cast.binding import binding_at
from familiar_engine.engine import Engine
from familiar_engine.store.cast import Amendment
from familiar_tui.panes.cast.rows import Change, at_length, binding_label
from familiar_tui.panes.places import places_with_conversation
from familiar_tui.screens.ask import Ask
from familiar_tui.screens.choose import Choose, Option
from familiar_tui.screens.dialog import Confirm, Dialog, TextEditor
from familiar_tui.widgets.rows import Rows


def finding(entities: Rows[Entity]) -> Dialog:
    async def go_to(entity: Entity) -> None:
        entities.go_to(entity.id)

    options = [Option(each.name, each.text, partial(go_to, each)) for each in entities.items]
    return Choose("Go to", options)


def binding(engine: Engine, entity: Entity) -> Dialog:
    options: dict[Binding, Option] = {}
    for place in places_with_conversation(engine):
        reaches = [Reach.CHANNEL] if place.server_id is None else [Reach.SERVER, Reach.CHANNEL]
        for reach in reaches:
            is_server = reach is Reach.SERVER
            name = f"All of {place.server_name or place.server_id}" if is_server else place.label
            bind = partial(engine.cast_binding.bind, entity, reach, place)
            options[binding_at(reach, place)] = Option(
                name, "every channel" if is_server else place.server_name, bind
            )
    free = [option for each, option in options.items() if each not in entity.bindings]
    return Choose(f"Bind {entity.name} to", free, hint="It takes part wherever it is bound.")


def unbinding(engine: Engine, entity: Entity, binding: Binding) -> Dialog:
    consequence = f"This ends its binding: {binding_label(engine, binding)}."
    release = partial(engine.cast_binding.release, entity, binding)
    return Confirm(f"Unbind {entity.name}?", consequence, release)


def renaming(engine: Engine, entity: Entity) -> Dialog:
    async def rename(name: str) -> None:
        await engine.cast_editing.write(entity, entity.text, name=name)

    return Ask(f"Rename {entity.name}", "Its id, and references to it, stay.", entity.name, rename)


def memories(engine: Engine, entity: Entity) -> Dialog:
    hint = "One a line. With $memory in its sheet, it recalls those that bear on the talk."
    save = partial(engine.cast_editing.write_memories, entity)
    return TextEditor(f"Memories of {entity.name}", hint, "\n".join(entity.memories), save)


def deleting(engine: Engine, entity: Entity) -> Dialog:
    consequence = "Its files and bindings go. The history (h) can bring it back."
    delete = partial(engine.cast_editing.delete, entity)
    return Confirm(f"Delete {entity.name}?", consequence, delete)


def adopting(engine: Engine, entity: Entity) -> Dialog:
    consequence = (
        "Others have written in this sheet. It becomes yours, and every line counts as your own: "
        "$model may then name any model or address, and {{entity:ID}} any entity. Read it first."
    )
    adopt = partial(engine.cast_editing.adopt, entity)
    return Confirm(f"Take over {entity.name}?", consequence, adopt)


def undoing(engine: Engine, change: Change) -> Dialog:
    verb = "Redo" if isinstance(change, Amendment) and change.is_undone else "Undo"
    undo = partial(engine.cast_editing.undo, change)
    return Confirm(f"{verb} this change?", at_length(engine, change), undo)
