"""Recognises someone's words, or their name, in another text."""

import calendar
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

CUT = "[…]"

Phrase = tuple[str, ...]

_RUN = 5  # This many words in a row are a quotation.
_SHORTEST_SAYING = 10  # Letters, for a whole message of three or four words.
_LONG_WORD = 12
_SHORT_NAME = 5
# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"[^\W_{_UNSPACED}]+"
_TOKEN = re.compile(rf"{_LETTERS}(?:[-_@./]{_LETTERS})*|[{_UNSPACED}:…]|\.\.\.")
_BROKEN_WORD = re.compile(r"[ -]?\w+(?=…|\.\.\.|\Z)")
_DATE = re.compile(r"(?:19|20)\d\d(?:-\d\d-\d\d)?")
_CALENDAR = {name.lower() for name in (*calendar.day_name, *calendar.month_name)}


class Said(NamedTuple):
    """When a phrase was first used. Nothing before that can have repeated it."""

    turn_id: int
    at: datetime


class Find(NamedTuple):
    phrase: Phrase
    start: int
    end: int


class Wording:
    def __init__(self) -> None:
        self.first: dict[Phrase, Said] = {}
        self._lengths: set[int] = set()

    def find(self, text: str, knew: Callable[[Said], bool] = lambda _: True) -> list[Find]:
        """`knew` says whether the text was written after something was said."""
        words = [*_words(text), "…"]  # Where a text ends, a quotation may have been cut short.
        if all(self.first.keys().isdisjoint(_runs(words, each)) for each in self._lengths):
            return []
        spans = [*(token.span() for token in _TOKEN.finditer(text)), (len(text), len(text))]
        return [
            Find(phrase, spans[index][0], spans[index + length - 1][1])
            for length in self._lengths
            for index, phrase in enumerate(_runs(words, length))
            if phrase in self.first and knew(self.first[phrase])
        ]

    def _add(self, phrase: Phrase, said: Said) -> None:
        self.first[phrase] = min(said, self.first.get(phrase, said))
        self._lengths.add(len(phrase))


class Quotations(Wording):
    """Five words in a row, a short message whole or after its speaker's name, or a rare word."""

    def add(self, speaker: str, text: str, said: Said) -> None:
        words = [sys.intern(word) for word in _words(text)]
        line = _attributed(speaker, words)
        phrases = [*_runs(line, _RUN), *((word,) for word in _rare_words(text))]
        if speaker and words:
            phrases += [*_cut_short(line), line[:_RUN]]
        if 3 <= len(words) < _RUN and len("".join(words)) >= _SHORTEST_SAYING:
            phrases.append(tuple(words))
        for phrase in phrases:
            self._add(phrase, said)

    def share(self, speaker: str, text: str, before: int = 0) -> None:
        """Drops the phrases that this text has too: they prove nothing, and stay there anyway.

        With `before`, only those that were first said after that turn.
        """
        line = _attributed(speaker, _words(text))
        runs = (phrase for length in self._lengths for phrase in _runs(line, length))
        for phrase in self.first.keys() & {*runs, *_cut_short(line)}:
            if self.first[phrase].turn_id > before:
                del self.first[phrase]

    def keep_only(self, phrases: Iterable[Phrase]) -> None:
        self.first = {phrase: self.first[phrase] for phrase in phrases if phrase in self.first}


class Names(Wording):
    """Someone called Will is not meant by every "will"."""

    def __init__(self) -> None:
        super().__init__()
        self._in_any_case: set[Phrase] = set()

    def add(self, name: str, said: Said, *, is_shown: bool = False) -> None:
        """`is_shown` if prompts have called them so."""
        phrase = tuple(_words(name))
        if any(word.isalnum() or len(word) > 1 for word in phrase) and len(name.encode()) > 1:
            self._add(phrase, said)
            if not name.isalpha() or (is_shown and name.islower()):
                self._in_any_case.add(phrase)

    def has(self, name: str) -> bool:
        return tuple(_words(name)) in self.first

    def find(self, text: str, knew: Callable[[Said], bool] = lambda _: True) -> list[Find]:
        return [
            each
            for each in super().find(text, knew)
            if each.phrase in self._in_any_case
            or not text[each.start : each.end].islower()
            or text[: each.start].endswith("@")
        ]


def clues(*wordings: Wording) -> list[str]:
    """Few words, of which any text with one of the phrases holds at least one."""
    chosen: set[str] = set()
    for wording in wordings:
        for phrase in sorted(wording.first, key=len):
            # A speaker's name stands beside their message, not in it.
            words = phrase[2:] if phrase[1:2] == (":",) and phrase[2:] else phrase
            if chosen.isdisjoint(words):
                chosen.add(max(words, key=lambda word: (word[0].isalnum(), len(word))))
    return sorted(chosen)


def cut_out(text: str, quotations: Sequence[Find], names: Sequence[Find]) -> str:
    spans = [(each.start, each.end) for each in names]
    for phrase, start, end in quotations:
        broken = _BROKEN_WORD.match(text, end) if len(phrase) > 1 else None
        spans.append((start, broken.end() if broken else end))
    pieces, reached = [], None
    for start, end in sorted(spans):
        between = text[reached:start]
        if reached is None or between.strip():
            pieces += [between, CUT]
        reached = max(end, reached or 0)
    return "".join([*pieces, text[reached:]])


def _words(text: str) -> list[str]:
    return ["…" if token == "..." else token.lower() for token in _TOKEN.findall(text)]


def _runs(words: Sequence[str], length: int) -> Iterator[Phrase]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _attributed(speaker: str, words: Sequence[str]) -> Phrase:
    name = _words(speaker)[-1:]
    return (*name, ":", *words) if name else tuple(words)


def _cut_short(line: Phrase) -> list[Phrase]:
    return [(*line[:length], "…") for length in range(3, min(_RUN, len(line)))]


def _rare_words(text: str) -> Iterator[str]:
    """Codes, addresses, very long words and proper nouns."""
    for token in _TOKEN.finditer(text):
        word = token.group()
        if word.islower() and word.isalpha() and len(word) < _LONG_WORD:
            continue
        opens_sentence = text[: token.start()].rstrip(' *_"“(')[-1:] in ".!?\n"
        is_code = len(word) > 3 and re.search(r"[\d@_]", word) and not _DATE.fullmatch(word)
        has_capital = any(map(str.isupper, word[1:] if opens_sentence else word))
        is_name = len(word) >= _SHORT_NAME and has_capital and word.lower() not in _CALENDAR
        if is_code or is_name or len(word) >= _LONG_WORD:
            yield word.lower()
