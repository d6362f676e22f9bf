"""The forms that a bot can open in answer to a command."""

import asyncio

from .errors import NotPossibleError, check_length, invalid_form

ACTION_ROW, TEXT_INPUT, LABEL = 1, 4, 18
MAX_TEXT = 4000


class Modal:
    def __init__(self, opened_by, data):
        check_length("data.title", data.get("title"), least=1, most=45)
        check_length("data.custom_id", data.get("custom_id"), least=1, most=100)
        check_length("data.components", data.get("components"), least=1, most=5)
        for index, row in enumerate(data["components"]):
            _check_row(f"data.components.{index}", row)
        self.title = data["title"]
        self.custom_id = data["custom_id"]
        self._opened_by = opened_by
        self._rows = [row for row in data["components"] if _text_input_in(row)]

    @property
    def labels(self):
        return [_label_of(row) for row in self._rows]

    @property
    def prefills(self):
        return [_text_input_in(row).get("value") or "" for row in self._rows]

    @property
    def prefill(self):
        return self.prefills[0]

    async def submit(self, *texts):
        """Fills in the boxes from the top, leaves the rest as they are, and awaits the answer."""
        texts = [*texts, *self.prefills[len(texts) :]]
        rows = [_filled(row, text) for row, text in zip(self._rows, texts, strict=True)]
        # discord.py listens for a modal only once the request that opened it has returned.
        # Many short sleeps give it turns of the loop as well as time, even on a busy machine.
        for _ in range(25):
            await asyncio.sleep(0.001)
        return await self._opened_by.submit_modal({"custom_id": self.custom_id, "components": rows})


def _text_input_in(row):
    inner = row.get("component") or next(iter(row.get("components", ())), {})
    return inner if inner.get("type") == TEXT_INPUT else None


def _label_of(row):
    return row.get("label") if row["type"] == LABEL else _text_input_in(row).get("label")


def _check_row(path, row):
    box = _text_input_in(row)
    if box is None:
        return
    check_length(f"{path}.label", _label_of(row), least=1, most=45)
    check_length(f"{path}.description", row.get("description"), most=100)
    check_length(f"{path}.custom_id", box.get("custom_id"), least=1, most=100)
    check_length(f"{path}.placeholder", box.get("placeholder"), most=100)
    if row["type"] == LABEL and box.get("label"):
        wording = "A text input inside a label cannot have a label of its own"
        raise invalid_form(f"{path}.component.label", "TEXT_INPUT_COMPONENT_LABEL", wording)
    longest = box.get("max_length") or MAX_TEXT
    if longest > MAX_TEXT:
        wording = f"int value should be less than or equal to {MAX_TEXT}."
        raise invalid_form(f"{path}.max_length", "NUMBER_TYPE_MAX", wording)
    check_length(f"{path}.value", box.get("value"), most=longest)


def _filled(row, text):
    box = _text_input_in(row)
    shortest, longest = box.get("min_length") or 1, box.get("max_length") or MAX_TEXT
    if (text or box.get("required", True)) and not shortest <= len(text) <= longest:
        raise NotPossibleError(f"{_label_of(row)!r} takes {shortest} to {longest} characters")
    filled = {"type": TEXT_INPUT, "custom_id": box["custom_id"], "value": text}
    if row["type"] == LABEL:
        return {"type": LABEL, "component": filled}
    return {"type": ACTION_ROW, "components": [filled]}
