"""Splicing changes into valid TOML text, leaving the rest of it byte for byte.

tomlkit only spells the new keys and values: its documents regroup scattered [[rows]] when
dumped, and put new keys under the wrong comment or table.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import tomlkit

from familiar_engine.config.toml_read import STRING, fold

Key = tuple[str, ...]
Value = str | int | float | bool | list[str] | list[int]

_GAP = re.compile(r"(?:\s+|#.*)*+")
_KEY_PART = re.compile(rf"[ \t]*({STRING}|[\w-]+)[ \t]*(\.?)")
_SCALAR = re.compile(rf"{STRING}|[^\s,\]}}#]+(?: \d[^\s,\]}}#]*)?")  # A date may hold a space.
_REST_OF_LINE = re.compile(r"[ \t]*(?:#.*)?\r?\n")
_COMMENT_LINES = re.compile(r"(?:[ \t]*#.*\n)*+")


@dataclass
class _Node:
    """A table's header, a key with its value, or an item of an array."""

    path: Key  # Folded, from the top of the file.
    spelt: Key  # The node's own key, as it is written.
    start: int
    value_start: int
    end: int
    children: list["_Node"] = field(default_factory=list)

    def descendants(self) -> Iterator["_Node"]:
        for child in self.children:
            if child.spelt:
                yield child
                yield from child.descendants()


class TomlText:
    """Takes keys in any spelling, and trusts that each edit suits the data."""

    def __init__(self, text: str) -> None:
        self._bom = "\ufeff" if text.startswith("\ufeff") else ""
        self._text = text.removeprefix("\ufeff")
        self._newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        self._unterminated = bool(self._text) and not text.endswith("\n")
        if self._unterminated:
            self._text += self._newline

    def __str__(self) -> str:
        return self._bom + (
            re.sub(r"\r?\n\Z", "", self._text) if self._unterminated else self._text
        )

    def set(self, key: Key, value: Value) -> None:
        if pair := self._pair(key):
            self._splice(pair.value_start, pair.end, _spell(value))
        else:
            self.remove(key)  # It may be a table.
            self._add(key, value)

    def remove(self, key: Key) -> None:
        for table in reversed(self._tables()):
            if _is_under(table.path, key):
                self._remove_table(table)
        while pairs := [pair for pair in self._pairs() if _is_under(pair.path, key)]:
            self._remove_node(pairs[0])

    def append(self, key: Key, items: Sequence[Value]) -> None:
        if items and (array := self._pair(key)):
            self._add_inside(array, *map(_spell, items))

    def add_row(self, name: str, row: Mapping[str, Value]) -> None:
        key = (name,)
        if array := self._pair(key):
            self._add_inside(array, _spell(row))
            return
        tables = self._tables()
        rows = [table for table in tables if _is_under(table.path, key)]
        at = self._after(rows[-1]) if rows else len(self._text)
        pairs = "".join(f"{_spell_pair(*pair)}\n" for pair in row.items())
        self._add_table(at, f"[[{_spell_key(key, tables)}]]\n{pairs}")

    def remove_items(self, key: Key, indexes: Sequence[int]) -> None:
        """Takes from an array, or rows from [[rows]] with their own sub-tables."""
        if array := self._pair(key):
            for index in sorted(indexes, reverse=True):
                self._remove_node(array.children[index])
            return
        tables = [table for table in self._tables() if _is_under(table.path, key)]
        index = sum(len(table.path) == len(key) for table in tables) - 1
        for table in reversed(tables):
            if index in indexes:
                self._remove_table(table)
            index -= len(table.path) == len(key)

    def _add(self, key: Key, value: Value) -> None:
        tables = self._tables()
        holders = [node for node in tables + self._pairs() if _is_under(key, node.path)]
        holder = max(holders, key=lambda node: len(node.path))
        rest = key[len(holder.path) :]
        line = f"{_spell_key(rest, holder.children)} = {_spell(value)}"
        dotted = [
            pair for pair in holder.children if _is_under(pair.path, key[: len(holder.path) + 1])
        ]
        if holder.value_start < holder.end:
            self._add_inside(holder, line)
        elif len(rest) > 1 and not dotted:
            header = _spell_key(key[:-1], tables)
            self._add_table(len(self._text), f"[{header}]\n{_spell_pair(key[-1], value)}\n")
        elif holder.children or holder.path:
            neighbour = (dotted or holder.children or [holder])[-1]
            at = self._line_end(neighbour.end)
            self._splice(at, at, f"{self._indent(neighbour)}{line}\n")
        elif len(tables) > 1:
            at = self._above_comments(tables[1])
            self._splice(at, at, f"{line}\n\n")
        else:
            self._splice(len(self._text), len(self._text), f"{line}\n")

    def _add_table(self, at: int, lines: str) -> None:
        above = "\n" if self._line_above(at).strip() else ""
        below = "\n" if self._text[at:].partition("\n")[0].strip() else ""
        self._splice(at, at, above + lines + below)

    def _add_inside(self, holder: _Node, *items: str) -> None:
        joined = ", ".join(items)
        closer = holder.end - 1
        last = holder.children[-1] if holder.children else None
        if not self._before(closer).strip():
            at = self._line_start(closer)
            indent = self._indent(last) if last else "    "
            self._splice(at, at, "".join(f"{indent}{item},\n" for item in items))
            if last and self._comma_after(last) is None:
                self._splice(last.end, last.end, ",")
        elif last:
            self._splice(last.end, last.end, f", {joined}")
        else:
            self._splice(
                holder.value_start + 1,
                closer,
                f" {joined} " if self._text[closer] == "}" else joined,
            )

    def _remove_node(self, node: _Node) -> None:
        comma = self._comma_after(node)
        if comma is not None:
            self._text = self._text[:comma] + self._text[comma + 1 :].lstrip(" \t")
        before = self._before(node.start)
        start, end = node.start, node.end
        if not before.strip() and (rest := _REST_OF_LINE.match(self._text, end)):
            start, end = start - len(before), rest.end()
        elif comma is None:
            start -= len(before) - len(before.rstrip().removesuffix(","))
        self._splice(start, end, "")

    def _remove_table(self, table: _Node) -> None:
        # The comment above stays: it may describe all the rows, not just this one.
        start, end = self._line_start(table.start), self._table_end(table)
        above = self._line_above(start)
        below = self._text[end:].partition("\n")[0]
        if not above.strip() and not below.strip():
            start -= len(above)
            if not above and end < len(self._text):
                end = self._line_end(end)
        self._splice(start, end, "")

    def _splice(self, start: int, end: int, new: str) -> None:
        self._text = self._text[:start] + new.replace("\n", self._newline) + self._text[end:]

    def _tables(self) -> list[_Node]:
        return _scan(self._text)

    def _pairs(self) -> list[_Node]:
        return [pair for table in self._tables() for pair in table.descendants()]

    def _pair(self, key: Key) -> _Node | None:
        path = tuple(map(fold, key))
        return next((pair for pair in self._pairs() if pair.path == path), None)

    def _comma_after(self, node: _Node) -> int | None:
        at = _skip(_GAP, self._text, node.end)
        return at if self._text.startswith(",", at) else None

    def _table_end(self, table: _Node) -> int:
        return self._line_end((table.children or [table])[-1].end)

    def _after(self, table: _Node) -> int:
        """Past the table's closing comments, unless they introduce the next table."""
        end = self._table_end(table)
        past = _skip(_COMMENT_LINES, self._text, end)
        return end if self._text[past:].lstrip(" \t").startswith("[") else past

    def _above_comments(self, first_table: _Node) -> int:
        at = self._line_start(first_table.start)
        while (line := self._line_above(at)).strip():
            at -= len(line)
        return at

    def _line_start(self, at: int) -> int:
        return self._text.rfind("\n", 0, at) + 1

    def _line_end(self, at: int) -> int:
        return self._text.index("\n", at) + 1

    def _line_above(self, line_start: int) -> str:
        return self._text[self._line_start(line_start - 1) : line_start]

    def _before(self, at: int) -> str:
        return self._text[self._line_start(at) : at]

    def _indent(self, node: _Node) -> str:
        before = self._before(node.start)
        return before.removesuffix(before.lstrip())


def _is_under(key: Key, ancestor: Key) -> bool:
    return list(map(fold, key[: len(ancestor)])) == list(map(fold, ancestor))


def _spell_key(key: Key, neighbours: Sequence[_Node]) -> str:
    """TOML itself minds letter case, so the parts that exist keep their spelling."""
    known: Key = ()
    for node in neighbours:
        path = node.path[len(node.path) - len(node.spelt) :]
        while len(known) < len(key) and _is_under(path, key[: len(known) + 1]):
            known = node.spelt[: len(known) + 1]
    return ".".join((*known, *(tomlkit.key(part).as_string() for part in key[len(known) :])))


def _spell_pair(name: str, value: Value) -> str:
    return f"{tomlkit.key(name).as_string()} = {_spell(value)}"


def _spell(value: Value | Mapping[str, Value]) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_spell_pair(name, item) for name, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_spell, value)) + "]"
    if isinstance(value, str) and "\n" in value:
        rest = tomlkit.string(value, multiline=True).as_string()[3:].removeprefix("\n")
        return '"""\n' + rest.replace("\r", "\\r")  # A bare CR would not be read back.
    return tomlkit.item(value).as_string()


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    assert match
    return match.end()


def _scan(text: str) -> list[_Node]:
    """The top level and then each header, with their keys as children."""
    tables = [_Node((), (), 0, 0, 0)]
    at = 0
    while (start := _skip(_GAP, text, at)) < len(text):
        if text[start] == "[":
            brackets = 2 if text.startswith("[[", start) else 1
            path, spelt, at = _scan_key(text, start + brackets)
            at += brackets
            tables.append(_Node(path, spelt, start, at, at))
        else:
            pair = _scan_node(text, start, tables[-1].path, keyed=True)
            tables[-1].children.append(pair)
            at = pair.end
    return tables


def _scan_key(text: str, at: int) -> tuple[Key, Key, int]:
    spelt = []
    while part := _KEY_PART.match(text, at):
        spelt.append(part[1])
        at = part.end()
    names = (tomllib.loads(f"k = {name}")["k"] if name[0] in "\"'" else name for name in spelt)
    return tuple(map(fold, names)), tuple(spelt), at


def _scan_node(text: str, start: int, parent: Key, *, keyed: bool) -> _Node:
    path, spelt, at = _scan_key(text, start) if keyed else ((), (), start)
    if keyed:
        at = _skip(_GAP, text, at + 1)
    node = _Node(parent + path, spelt, start, at, at)
    if text[at] not in "[{":
        node.end = _skip(_SCALAR, text, at)
        return node
    at += 1
    while text[at := _skip(_GAP, text, at)] not in "]}":
        if text[at] == ",":
            at += 1
        else:
            child = _scan_node(text, at, node.path, keyed=text[node.value_start] == "{")
            node.children.append(child)
            at = child.end
    node.end = at + 1
    return node
