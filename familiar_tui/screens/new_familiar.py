"""The dialog that creates a familiar."""

import asyncio
from collections.abc import Callable, Iterable

from textual.widget import Widget
from textual.widgets import Input, Static

from familiar_engine.config.folders import DataFolder
from familiar_engine.config.ids import id_for
from familiar_engine.domain.errors import FamiliarError
from familiar_tui.screens.dialog import Dialog
from familiar_tui.widgets.editor import Editor


class NewFamiliar(Dialog):
    ACCEPT = "Create  ^s"

    def __init__(self, data: DataFolder, on_created: Callable[[str], None]) -> None:
        super().__init__("A new familiar")
        self._data = data
        self._on_created = on_created
        self._given_name = Input(placeholder="Its name", compact=True)
        self._persona = Editor(placeholder="You are a lighthouse cat who distrusts the sea…")

    def body(self) -> Iterable[Widget]:
        yield Static("Name it, and tell it who it is. You can change both later.\n", classes="hint")
        yield self._given_name
        yield self._persona

    def has_changes(self) -> bool:
        return bool(self._persona.text)

    async def accept(self) -> None:
        name = self._given_name.value
        if not id_for(name):
            raise FamiliarError("Give it a name with a letter or a digit in it.")
        folder = await asyncio.to_thread(self._data.create, id_for(name), name, self._persona.text)
        self.dismiss()
        self._on_created(folder.id)
