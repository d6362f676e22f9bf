"""Finding keys in a text, at a cost that does not grow with the number of keys.

Each key is filed under a sign, which any text that holds the key must show: a word, a word and
the next one's initial, or a few letters. Only the keys under a text's signs are tried.
"""

import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TypeVar

from familiar_engine.domain.text import says, words_in
from familiar_engine.memory.lore.books import Rules
from familiar_engine.memory.lore.patterns import compiled, is_pattern, needed_words

Filed = TypeVar("Filed")

_FRAGMENT_SIZES = (4, 2, 1)
_EACH_PATTERN_S = 0.02
_ALL_PATTERNS_S = 0.1


class Text:
    def __init__(self, text: str) -> None:
        self.as_written = text
        self.plain = _plain(text)
        self.folded = self.plain.casefold()


class KeyIndex:
    """Knows entries by their numbers."""

    def __init__(self, entries: Iterable[Rules]) -> None:
        self._by_word: dict[str, list[int]] = defaultdict(list)
        # With the whole of the word that each fragment is from.
        self._by_fragment: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self._always: set[int] = set()
        for number, rules in enumerate(entries):
            for key in rules.keys:
                self._file(number, key, rules.whole_words)
        self._sizes = set(map(len, self._by_fragment))
        self._ascii_sizes = {len(each) for each in self._by_fragment if each.isascii()}

    def likely(self, text: Text) -> set[int]:
        """Every entry that has a key in the text, and a few that have not."""
        words = words_in(text.folded)
        signs = self._by_word.keys() & {*words, *_pairs(words)}
        found = self._always.union(*map(self._by_word.__getitem__, signs))
        if sizes := self._ascii_sizes if text.folded.isascii() else self._sizes:
            pieces = " ".join(set(text.folded.split()))
            for size in sizes:
                for fragment in filter(self._by_fragment.__contains__, _fragments(pieces, size)):
                    found.update(n for word, n in self._by_fragment[fragment] if word in pieces)
        return found

    def _file(self, number: int, key: str, whole_words: bool) -> None:
        if "{{" in key:
            self._always.add(number)
        elif not is_pattern(key):
            key = _plain(key).casefold()
            if whole_words and (words := words_in(key)):
                _add(self._by_word, _pairs(words) or words, number)
            else:
                self._file_by_fragment(number, max(key.split(), key=len, default=key))
        elif needed := needed_words(key):
            for word in needed:
                self._file_by_fragment(number, _plain(word).casefold())
        else:
            self._always.add(number)

    def _file_by_fragment(self, number: int, word: str) -> None:
        size = next(size for size in _FRAGMENT_SIZES if size <= len(word))
        _add(self._by_fragment, _fragments(word, size), (word, number))


class Matcher:
    """For one turn. Its patterns share an allowance of time, and `too_slow` lists the overruns."""

    def __init__(self, expand: Callable[[str], str]) -> None:
        self.too_slow: set[str] = set()
        self._expand = expand
        self._left_s = _ALL_PATTERNS_S

    def finds(self, key: str, rules: Rules, text: Text) -> bool:
        written = self._expand(key).strip() if "{{" in key else key
        if is_pattern(written):
            return self._finds_pattern(key, written, text)
        written, within = _plain(written), text.plain
        if not rules.case_sensitive:
            written, within = written.casefold(), text.folded
        if not written or written not in within:
            return False
        if not rules.whole_words:
            return True
        # A phrase may run on, as in "safe havens". Books are written to expect that.
        start = written.rpartition(" ")[0]
        return says(within, start if words_in(start) else written)

    def _finds_pattern(self, key: str, written: str, text: Text) -> bool:
        if not (pattern := compiled(written)):
            return False
        if self._left_s > 0 and key not in self.too_slow:
            began = time.thread_time()
            try:
                return bool(pattern.search(text.as_written, timeout=_EACH_PATTERN_S))
            except TimeoutError:
                pass
            finally:
                self._left_s -= time.thread_time() - began
        self.too_slow.add(key)
        return False


def _plain(text: str) -> str:
    """The same words, whichever keyboard typed them."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("’", "'")


def _pairs(words: list[str]) -> list[str]:
    return [f"{word} {following[0]}" for word, following in pairwise(words)]


def _fragments(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def _add(index: dict[str, list[Filed]], signs: list[str], filed: Filed) -> None:
    index[min(signs, key=lambda sign: len(index.get(sign, ())))].append(filed)
