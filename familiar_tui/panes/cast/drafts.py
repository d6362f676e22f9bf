"""What has been typed into each sheet and not saved. It outlasts a move to another entity."""

from textual.widgets import TextArea

from familiar_engine.cast.entity import Entity
from familiar_engine.conversation.cast.editing import CastEditing
from familiar_engine.domain.text import printable


class Drafts:
    def __init__(self, editor: TextArea, first: Entity) -> None:
        self._editor = editor
        # The entity as it was when its draft began, which saving must find unchanged.
        self._base = first.with_text("")
        self._set_aside: dict[int, tuple[Entity, str]] = {}

    def has(self, entity_id: int) -> bool:
        if entity_id != self._base.id:
            return entity_id in self._set_aside
        return self._editor.text.rstrip() != _shown(self._base).rstrip()

    def open(self, entity: Entity) -> None:
        """With no draft, the editor follows the file."""
        if self.has(self._base.id):
            if entity.id == self._base.id:
                return
            self._set_aside[self._base.id] = self._base, self._editor.text
        base, text = self._set_aside.pop(entity.id, (entity, _shown(entity)))
        if entity.id != self._base.id or text.rstrip() != self._editor.text.rstrip():
            self._editor.load_text(text)
        self._base = base

    def discard(self, entity: Entity) -> None:
        self._base = entity
        self._editor.load_text(_shown(entity))

    async def save(self, editing: CastEditing) -> None:
        base, text = self._base, self._editor.text
        if not self.has(base.id):
            return
        await editing.write(base, text)
        saved = editing.cast.by_id(base.id) or base
        if base.id == self._base.id:
            self._base = saved
        else:
            self._set_aside.pop(base.id, None)


def _shown(entity: Entity) -> str:
    return printable(entity.text)
