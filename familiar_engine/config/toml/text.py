"""Editing TOML text through tomlkit's document.

Keys and tables are put straight into a container's `body`, the list that tomlkit dumps. Its
dict methods put them under the next table's comment, or write a header that captures the
dotted keys after it. That leaves its indexes stale, so each edit parses afresh.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AoT, Array, Comment, InlineTable, Item, Null, Table, Whitespace

from familiar_engine.config.toml.read import fold, with_plain_spacing

Key = tuple[str, ...]
Value = str | int | float | bool | list[str] | list[int]


@dataclass(frozen=True)
class _Entry:
    """A table, a set of rows, or a key with its value."""

    key: Key  # From the top of the file, as it is spelt there.
    item: Item
    owner: Container  # Differs from `scope` for a dotted key, which is a chain of tables.
    scope: Container
    index: int  # In the body of `scope`.


class TomlText:
    """Takes keys in any spelling, and trusts that each edit suits the data."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text

    def set(self, key: Key, value: Value) -> None:
        with self._document() as document:
            entry = _find(document, key)
            if entry and _is_pair(entry):
                entry.owner[entry.key[-1]] = _item(value)
                return
        self.remove(key)  # It may be a table.
        with self._document() as document:
            _add(document, _respell(document, key), _item(value))

    def remove(self, key: Key) -> None:
        with self._document() as document:
            for entry in reversed(list(_entries(document))):
                if _is_under(entry.key, key):
                    entry.scope.body[entry.index] = (None, _comments_in(entry.item))

    def append(self, key: Key, values: Sequence[Value]) -> None:
        with self._document() as document:
            if (entry := _find(document, key)) and isinstance(entry.item, Array):
                for value in values:
                    _append_item(entry.item, _item(value))

    def add_row(self, name: str, row: Mapping[str, Value]) -> None:
        with self._document() as document:
            entry = _find(document, (name,))
            table = tomlkit.inline_table() if entry and _is_pair(entry) else tomlkit.table()
            table.update({key: _item(value) for key, value in row.items()})
            if entry and isinstance(entry.item, Array):
                _append_item(entry.item, table)
                return
            assert isinstance(table, Table)
            at = entry.index + 1 if entry else len(document.body)
            _add_table(document, at, _respell(document, (name,)), table, as_row=True)

    def set_in_row(self, name: str, index: int, key: str, value: Value | None) -> None:
        """None removes the key."""
        with self._document() as document:
            rows = _find(document, (name,))
            assert rows and isinstance(rows.item, AoT | Array)
            row = rows.item[index]
            entry = _find(row.value, (key,))
            if entry and value is None:
                del row[entry.key[-1]]
            elif entry and value is not None:
                row[entry.key[-1]] = _item(value)
            elif value is not None and isinstance(row, InlineTable):
                row[key] = _item(value)
            elif value is not None:
                _add(row.value, (key,), _item(value))

    def remove_items(self, key: Key, indexes: Sequence[int]) -> None:
        """Takes from an array, or rows from [[rows]] with their own sub-tables."""
        with self._document() as document:
            entry = _find(document, key)
            if entry and isinstance(entry.item, Array):
                for index in sorted(indexes, reverse=True):
                    _remove_item(entry.item, index)
            elif entry and isinstance(entry.item, AoT):
                name = entry.scope.body[entry.index][0]
                entry.scope.body[entry.index : entry.index + 1] = [
                    (None, _comments_in(row)) if index in indexes else (name, AoT([row]))
                    for index, row in enumerate(entry.item.body)
                ]

    def swap_rows(self, name: str, index: int) -> None:
        """With the next. Each takes along the comments in it and just above it."""
        with self._document() as document:
            entry = _find(document, (name,))
            assert entry and isinstance(entry.item, AoT | Array)
            rows, body, at = entry.item, entry.scope.body, entry.index + index
            first, second = rows[index], rows[index + 1]
            if isinstance(rows, Array):
                rows[index], rows[index + 1] = second, first
                return
            key = body[entry.index][0]
            body[entry.index : entry.index + 1] = [(key, AoT([row])) for row in rows.body]
            above_second, above_first = _take_comments(body, at + 1), _take_comments(body, at)
            gap, rest = _take_lead_in(first), _take_lead_in(second)
            body[at : at + 2] = [
                (None, Whitespace(above_second)),
                body[at + 1],
                (None, Whitespace(gap + above_first)),
                body[at],
                (None, Whitespace(rest)),
            ]

    @contextmanager
    def _document(self) -> Iterator[Container]:
        # tomlkit refuses a BOM, ends new lines with LF, and may join one to an unended line.
        bom = "\ufeff" if self._text.startswith("\ufeff") else ""
        newline = "\r\n" if 0 < self._text.count("\r\n") == self._text.count("\n") else "\n"
        text = with_plain_spacing(self._text.removeprefix(bom)).replace(newline, "\n")
        content = text.rstrip("\r\n")
        ending = text.removeprefix(content) if content else "\n"
        document = tomlkit.parse(content and content + "\n")
        unedited = document.as_string()  # Not always `text`: scattered [[rows]] are gathered.
        yield document
        if (edited := document.as_string()) != unedited:
            content = edited.rstrip("\r\n")
            self._text = bom + (content and content + ending).replace("\n", newline)


def _entries(scope: Container, parent: Key = ()) -> Iterator[_Entry]:
    """In the file's order. A table that is written in several places comes once for each."""
    for index, (name, item) in enumerate(scope.body):
        key, owner = parent, scope
        while name and name.is_dotted() and isinstance(item, Table):
            key, owner = (*key, name.key), item.value
            name, item = owner.body[0]
        if name:
            yield _Entry((*key, name.key), item, owner, scope, index)
            if isinstance(item, Table | InlineTable):
                yield from _entries(item.value, (*key, name.key))


def _find(document: Container, key: Key) -> _Entry | None:
    found = (entry for entry in _entries(document) if len(entry.key) == len(key))
    return next((entry for entry in found if _is_under(entry.key, key)), None)


def _is_pair(entry: _Entry) -> bool:
    return not isinstance(entry.item, Table | AoT)


def _is_under(key: Key, ancestor: Key) -> bool:
    return list(map(fold, key[: len(ancestor)])) == list(map(fold, ancestor))


def _respell(document: Container, key: Key) -> Key:
    """TOML itself minds letter case, so the parts that exist keep their spelling."""
    for entry in _entries(document):
        for depth in range(1, len(key) + 1):
            if _is_under(entry.key, key[:depth]):
                key = entry.key[:depth] + key[depth:]
    return key


def _add(document: Container, key: Key, item: Item) -> None:
    """Into the nearest table that is written out, or else under a new header."""
    entries = list(_entries(document))
    depth, scope, inline = 0, document, False
    for entry in entries:
        table = entry.item
        if len(entry.key) > depth and _is_under(key, entry.key):
            if isinstance(table, InlineTable):
                depth, scope, inline = len(entry.key), table.value, True
            elif isinstance(table, Table) and not table.is_super_table():
                depth, scope = len(entry.key), table.value
    pairs = [entry for entry in entries if entry.scope is scope and _is_pair(entry)]
    dotted = [pair for pair in pairs if _is_under(pair.key, key[: depth + 1])]
    line = (tomlkit.key(key[depth:]), item)
    if inline:
        item.trivia.indent = " " if pairs else ""
        scope.body.insert(pairs[-1].index + 1 if pairs else 0, line)
    elif len(key) > depth + 1 and not dotted:
        _add_table(document, len(document.body), key[:-1], tomlkit.table().add(key[-1], item))
    elif pairs:
        neighbour = (dotted or pairs)[-1]
        item.trivia.indent = neighbour.item.trivia.indent
        scope.body.insert(neighbour.index + 1, line)
    elif scope is document and entries:
        at = entries[0].index
        while at and isinstance(scope.body[at - 1][1], Comment):
            at -= 1
        scope.body[at:at] = [line, (None, tomlkit.nl())]
    else:
        scope.body.insert(0 if depth else len(scope.body), line)


def _add_table(
    document: Container, at: int, key: Key, table: Table, *, as_row: bool = False
) -> None:
    table.trivia.indent = "\n" if at else ""
    if at < len(document.body):
        lead_in = _take_lead_in(document.body[at - 1][1])
        table.add(Whitespace("\n" + lead_in.removeprefix("\n")))
    document.body.insert(at, (tomlkit.key(key), AoT([table]) if as_row else table))


def _take_lead_in(table: Item) -> str:
    """Cuts out the next table's comments, which tomlkit files at the end of this one."""
    if isinstance(table, AoT):
        return _take_lead_in(table.body[-1])
    body = table.value.body
    if body and isinstance(body[-1][1], Table | AoT) and not body[-1][0].is_dotted():
        return _take_lead_in(body[-1][1])
    start = max((index + 1 for index, (name, _) in enumerate(body) if name), default=0)
    blanks = (index for index in range(start, len(body)) if isinstance(body[index][1], Whitespace))
    start = next(blanks, start)
    lead_in = "".join(item.as_string() for _, item in body[start:])
    del body[start:]
    return lead_in


def _take_comments(body: list[tuple[Any, Item]], end: int) -> str:
    """Cuts out the comment lines just above `body[end]`, which may be filed in the table before."""
    if not end:
        return ""
    name, before = body[end - 1]
    if isinstance(before, Table | AoT) and not name.is_dotted():
        inner = (before.body[-1] if isinstance(before, AoT) else before).value.body
        return _take_comments(inner, len(inner))
    comments = ""
    while end and isinstance(comment := body[end - 1][1], Comment):
        end -= 1
        comments, body[end] = comment.as_string() + comments, (None, Null())
    return comments


def _comments_in(item: Item) -> Item:
    """The comment lines to leave in place of `item`, since they may be the next table's."""
    if isinstance(item, AoT):
        text = "".join(_comments_in(row).as_string() for row in item.body)
    elif isinstance(item, Table):
        parts = (_comments_in(child) if name else child for name, child in item.value.body)
        text = "".join(part.as_string() for part in parts).lstrip("\r\n")
    else:
        return Null()
    # As a Comment it would make an implied table, the `a` of [a.b], grow a header.
    return Whitespace(text)


def _append_item(array: Array, item: Item) -> None:
    *lines, last = array.as_string().split("\n")
    if lines and last.strip() == "]":
        # After a comment, `append` may leave out a comma or write inside the comment.
        indent = lines[-1].removesuffix(lines[-1].lstrip()) if lines[1:] else "    "
        array.add_line(item, indent=indent)
    else:
        array.append(item)


def _remove_item(array: Array, index: int) -> None:
    # `del` takes the comment too, even from a line that holds more. No public call reaches it.
    at = array._index_map[index]
    group = array._value[at]
    if group.comment and not (group.indent and "\n" in group.indent.s):
        comment = copy.copy(group)
        comment.indent, comment.value, comment.comma = None, Null(), None
        array._value.insert(at + 1, comment)
    del array[index]


def _item(value: Value) -> Item:
    if isinstance(value, str) and "\n" in value:
        # tomlkit starts the text beside the quotes, and leaves CRLF bare, to be read as LF.
        rest = tomlkit.string(value, multiline=True).as_string()[3:].removeprefix("\n")
        return tomlkit.value('"""\n' + rest.replace("\r", "\\r"))
    return tomlkit.item(value)
