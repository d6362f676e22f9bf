"""Sorts a folder's Markdown into what its operator wrote and what its familiar learned."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from familiar_engine.config.files import normalise
from familiar_engine.domain.chat import Mode
from familiar_engine.memory.files.edits import LONGEST_LINE
from familiar_engine.transfer.folder.source import Source
from familiar_engine.transfer.folder.target import Target
from familiar_engine.transfer.report import Report

_LEARNED = ("people", "topics", "sessions")
_LONGEST_SLUG_BYTES = 220
_ALIAS_INDEX = "memory/people/_aliases.json"
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,3}[.)])\s+(.*)")
_RULE = re.compile(r"[\s*_=-]*")
_ALIASES_HEADING = re.compile(r"^##[ \t]+aliases[ \t]*\n+", re.IGNORECASE | re.MULTILINE)


def drop_people(source: Source, is_forgotten: Callable[[str], bool]) -> bool:
    """Whether there was a file about anyone who has been forgotten."""
    names = [name for name in source.names("memory/people/", ".md") if is_forgotten(_slug_of(name))]
    for name in names:
        source.take(name)
    return bool(names)


def carry_notes(source: Source, target: Target, report: Report) -> list[tuple[str, str]]:
    """Copies the operator's text. Returns the subject and text of each thing learned."""
    indexed = _indexed_aliases(source, report)
    learned = []
    for kind in _LEARNED:
        for name in source.names(f"memory/{kind}/", ".md"):
            subject = f"{kind}/{_slug_of(name)}"
            title, aliases, statements = _read(source.take_text(name), has_aliases=kind == "people")
            learned += [(subject, text) for each in statements for text in _pieces(each)]
            if kind == "people":
                _keep_names(target, subject, title, [*aliases, *indexed[_slug_of(name)]])

    persona = [*source.names("character.md"), *source.names("memory/self/", ".md")]
    if persona and not target.own_text("character.md"):
        target.put("character.md", "")  # The placeholder would be mixed into its persona.
    modes = {f"modes/{mode}.md" for mode in Mode}
    for name in source.names(suffix=".md"):
        if name.lower() in ("character.md", *modes):
            target.copy(name.lower(), source.take_text(name))
        elif name.startswith("memory/"):
            target.copy(name, source.take_text(name))
    return learned


def _pieces(text: str) -> list[str]:
    return textwrap.wrap(text, LONGEST_LINE, break_on_hyphens=False)


def _slug_of(name: str) -> str:
    return _slug(name.split("/", 2)[2][: -len(".md")])


def _slug(stem: str) -> str:
    slug = re.sub(r"\W+", "-", stem.casefold())
    return slug.encode()[:_LONGEST_SLUG_BYTES].decode(errors="ignore")


def _read(text: str, *, has_aliases: bool) -> tuple[str, list[str], list[str]]:
    """Its title, its aliases, and every other paragraph and bullet, with its heading before it."""
    title, aliases, statements = "", [], []
    heading = ""
    for marks, words in _blocks(normalise(text)):
        if marks == "#" and not title:
            title, heading = words, ""
        elif marks.startswith("#"):
            heading = words.rstrip(":")
        elif has_aliases and heading.casefold() == "aliases" and marks:
            aliases.append(words)
        else:
            is_telling = heading.casefold() not in ("", "notes")
            statements.append(f"{heading}: {words}" if is_telling else words)
    return title, aliases, statements


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Headings (#), bullets (-) and paragraphs, each on one line."""
    blocks: list[tuple[str, list[str]]] = [("", [])]
    for line in text.split("\n"):
        if heading := _HEADING.match(line):
            blocks += [(heading[1], [heading[2]]), ("", [])]
        elif _RULE.fullmatch(line):
            blocks.append(("", []))
        elif bullet := _BULLET.match(line):
            blocks.append(("-", [bullet[1]]))
        else:
            blocks[-1][1].append(line)
    return ((marks, " ".join(" ".join(lines).split())) for marks, lines in blocks if lines)


def _indexed_aliases(source: Source, report: Report) -> defaultdict[str, list[str]]:
    by_slug = defaultdict(list)
    try:
        for alias, slug in json.loads(normalise(source.take_text(_ALIAS_INDEX)) or "{}").items():
            by_slug[_slug(slug)].append(" ".join(alias.split()))
    except (ValueError, AttributeError, RecursionError):
        report.left_out.append(f"{_ALIAS_INDEX}: unreadable; the people's own files were used")
    return by_slug


def _keep_names(target: Target, subject: str, title: str, aliases: list[str]) -> None:
    name = f"memory/{subject}.md"
    text = normalise(target.own_text(name)) or f"# {title or PurePosixPath(subject).name}\n"
    own_title, own_aliases, _ = _read(text, has_aliases=True)
    known = {each.casefold() for each in ("", own_title, *own_aliases)}
    bullets = ""
    for alias in (title, *aliases):
        if alias.casefold() not in known:
            known.add(alias.casefold())
            bullets += f"- {alias}\n"
    if bullets and (section := _ALIASES_HEADING.search(text)):
        text = text[: section.end()] + bullets + text[section.end() :]
    elif bullets:
        text = f"{text.rstrip()}\n\n## Aliases\n\n{bullets}"
    if text != normalise(target.own_text(name)):
        target.put(name, text)
