"""Cuts text of any script into the terms that the index holds."""

import base64
import hashlib
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex
from Stemmer import Stemmer

from familiar_engine.memory.recall.english import IRREGULAR, STOP_WORDS

_MOST_CHARACTERS = 20_000
_LONGEST_WORD = 60
# Korean has spaces, but joins its particles to the word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SPACED_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"
_PIECE = regex.compile(
    rf"([{_UNSPACED}]+)|({_SPACED_LETTER}+(?:'{_SPACED_LETTER}+)*|\p{{Emoji_Presentation}})",
    regex.V1,
)
_ASCII_WORD = regex.compile(r"[a-z0-9]+(?:'[a-z0-9]+)*")
_LETTER = regex.compile(r"\X")
_WORD_BY_ITSELF = regex.compile(r"[\p{Han}\p{Hangul}]")
# Accents, Hebrew and Arabic vowel points, and what is invisible. Other marks are letters.
_OPTIONAL = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\ufe0f\p{Cf}]")
_PLAIN_LETTERS = str.maketrans(
    {"’": "'", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)
_CLITIC = regex.compile(r"'(s|m|d|ll|re|ve)$|^(l|d|j|qu|dell|all)'")
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}


def words_in(text: str) -> list[str]:
    """In lower case and without accents. A script with no spaces gives its pairs of letters."""
    text = text[:_MOST_CHARACTERS]
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    pieces = _PIECE.findall(unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS))
    return [word for run, whole in pieces for word in (_pairs(run) if run else [whole])]


def terms_in(text: str) -> tuple[str, ...]:
    return tuple(filter(None, dict.fromkeys(map(term_for, words_in(text)))))


@lru_cache(maxsize=65_536)
def term_for(word: str) -> str:
    """Empty for a word that says nothing by itself."""
    word = _CLITIC.sub("", word[:_LONGEST_WORD])
    if word in STOP_WORDS:
        return ""
    language = _STEMMERS.get(unicodedata.name(word[0], "?").split()[0], "english")
    # One for each call: a stemmer cannot be shared between threads.
    return hashed(Stemmer(language, 0).stemWord(IRREGULAR.get(word, word)))


def hashed(name: str) -> str:
    """The index holds no readable word, and no query can reach FTS5's syntax."""
    digest = hashlib.blake2b(name.encode(errors="replace"), digest_size=5).digest()
    return base64.b32encode(digest).decode().lower()


def _pairs(run: str) -> Iterator[str]:
    letters = _LETTER.findall(run)
    yield from map("".join, pairwise(letters))
    yield from (each for each in letters if len(letters) == 1 or _WORD_BY_ITSELF.match(each))
