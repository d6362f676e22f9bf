"""Cuts a streaming reply into pieces for a voice: a clause to start early, then sentences."""

import regex

from familiar_engine.voice.speakable import Speakable
from familiar_engine.voice.whole_words import WHOLE_WORDS

_FEWEST_WORDS = 3
_OPENING_WORDS = 4
_LONGEST_FIRST = 120
_LONGEST = 300

_CLOSER = r"[\"'”’»)\]」』）]"
_ABBREVIATION = (
    r"\b(?:Mrs?|Ms|Mx|Dr|Prof|Sr|Jr|St|Mt|Capt|Col|Gen|Lt|Sgt|Rev|Inc|Ltd|Ave|Fig|Vol"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|vs|etc|approx|cf|ft|lbs?|oz"
    r"|(?<!['’°])(?!I)\p{Lu}|\p{L}{1,2}\.\p{L})"
)
# Each matches the character after an end: only that tells "3." from "3.5", or "!" from "!?".
_SENTENCE_END = regex.compile(
    rf"\n|(?<=(?:[!?؟।]|(?<!\.|{_ABBREVIATION})\.){_CLOSER}*) "
    rf"|(?<=[。！？]{_CLOSER}*)(?![。！？]|{_CLOSER})."
    rf"|(?<=(?:\.\.|…){_CLOSER}* )(?!I)\p{{Lu}}"
)
_CLAUSE_END = regex.compile(
    rf"(?<=(?:[,;:،…–]|\.\.| -|--){_CLOSER}*) |(?<=[—，、；：]{_CLOSER}*)(?!—|{_CLOSER})."
)
# Chinese and Japanese have no spaces, and about two characters to a word.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|\w[\w'’.,:-]*")
_OPEN_TAG = regex.compile(r"\[[^]]{0,61}$")
# What remains around something that was left out.
_LEFTOVERS = regex.compile(r" ?\( ?\)|^(?:[,;:.!?] | )+| (?=[,;:.!?)]+(?: |$))|(?<=\() ")


class Opening(str):
    """The start of a piece. The next piece is the rest of it, to the letter, and may be empty."""


class Pieces:
    """One reply's pieces. They are the same however the reply was cut into chunks.

    With `opens_early`, the first comes in two parts, if that is sooner: an Opening, which a voice
    can start on, and the rest.
    """

    def __init__(self, name: str, keep_audio_tags: bool = False, opens_early: bool = False) -> None:
        self._speakable = Speakable(name, keep_audio_tags)
        self._text = ""
        self._is_first = True
        self._may_open = opens_early
        self._opening = ""

    def feed(self, chunk: str) -> list[str]:
        """The pieces that are now complete."""
        pieces = self._cut(self._speakable.feed(chunk))
        if self._may_open and self._ends_well():
            pieces.append(self._open())
        return pieces

    def finish(self) -> list[str]:
        """The rest."""
        return self._cut(self._speakable.finish() + "\n")

    def abandon(self) -> list[str]:
        """An end to the Opening, if one is waiting for its rest."""
        return [""] if self._opening else []

    def _cut(self, said: str) -> list[str]:
        pieces = []
        for character in said:
            self._text += character
            if (end := self._end_of_piece()) is not None:
                piece, self._text = _tidied(self._text[:end]), self._text[end:].lstrip()
                if any(map(str.isalnum, piece)):
                    pieces.append(piece[len(self._opening) :])
                    self._is_first = self._may_open = False
                    self._opening = ""
            elif self._may_open and character == " " and self._word_count >= _OPENING_WORDS:
                pieces.append(self._open())
        return pieces

    @property
    def _word_count(self) -> int:
        return len(_WORD.findall(self._text))

    def _open(self) -> Opening:
        self._may_open = False
        self._opening = Opening(_tidied(self._text) + " " * self._text.endswith(" "))
        return self._opening

    def _ends_well(self) -> bool:
        """Whether it can open without the next token, which would show that a word is whole."""
        text, count = self._text, self._word_count
        if not text[-1:].isalpha() and text[-2:-1].isalpha():
            ends_clause = count >= _FEWEST_WORDS and _CLAUSE_END.match(f"{text} ", len(text))
            return bool(ends_clause or _SENTENCE_END.match(f"{text} ", len(text)))
        return count >= _OPENING_WORDS and text.rpartition(" ")[2] in WHOLE_WORDS

    def _end_of_piece(self) -> int | None:
        text, last = self._text, len(self._text) - 1
        if _SENTENCE_END.match(text, last):
            return last
        if self._is_first and _CLAUSE_END.match(text, last):
            words = _WORD.findall(text, endpos=last)
            if len(words) >= _FEWEST_WORDS and not _OPEN_TAG.search(text):
                return last
        if last < (_LONGEST_FIRST if self._is_first else _LONGEST):
            return None
        if tag := _OPEN_TAG.search(text):
            return tag.start()
        clause_ends = [end.start() for end in _CLAUSE_END.finditer(text, last // 2)]
        if clause_ends:
            return clause_ends[-1]
        return space if (space := text.rfind(" ")) > 0 else last


def _tidied(text: str) -> str:
    return " ".join(_LEFTOVERS.sub("", text).split())
