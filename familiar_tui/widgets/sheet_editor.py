"""A text area for a sheet of facts, which colours it and underlines what is wrong."""

from collections.abc import Sequence

from rich.text import Text

from familiar_engine.facts import Problem, Style, highlight
from familiar_tui.widgets.editor import Editor


class SheetEditor(Editor):
    COMPONENT_CLASSES = {
        *(f"sheet--{style}" for style in Style),
        "sheet--error",
        "sheet--warning",
    }
    DEFAULT_CSS = """
    SheetEditor {
        & > .sheet--comment { text-style: dim italic; }
        & > .sheet--directive { color: $text-primary; text-style: bold; }
        & > .sheet--macro, & > .sheet--number { color: $text-accent; }
        & > .sheet--key, & > .sheet--name, & > .sheet--function { color: $text-secondary; }
        & > .sheet--string, & > .sheet--argument { color: $text-success; }
        & > .sheet--operator { color: $text-primary; }
        & > .sheet--error { color: $text-error; text-style: underline; }
        & > .sheet--warning { color: $text-warning; text-style: underline; }
    }
    """

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, classes="box")
        self.show_line_numbers = True
        self._marks: dict[int, tuple[str, Problem]] = {}

    def mark(self, problems: Sequence[Problem]) -> None:
        """Each mark lasts while its line says what it says now."""
        lines = self.document.lines
        marks = {
            each.line - 1: (lines[each.line - 1], each)
            for each in sorted(problems, key=lambda each: not each.is_warning)
            if each.line <= len(lines)
        }
        if marks != self._marks:
            self._marks = marks
            self.notify_style_update()  # Empties the cache of drawn lines.
            self.refresh()

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        for start, end, style in highlight(line.plain):
            self._colour(line, style, start, end)
        text, problem = self._marks.get(line_index, ("", None))
        if problem and text == line.plain:
            start = max(0, min(problem.column, len(text.rstrip())) - 1)
            self._colour(line, "warning" if problem.is_warning else "error", start, len(text))
        return line

    def _colour(self, line: Text, name: str, start: int, end: int) -> None:
        line.stylize(self.get_component_rich_style(f"sheet--{name}", partial=True), start, end)
