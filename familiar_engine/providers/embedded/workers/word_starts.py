"""Finds where each written word begins among a text's phonemes.

Counting gaps would drift: "in the" is said as one word and "$25" as three. So each word is also
pronounced alone, and the two pronunciations are matched up.
"""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, chain

_STRESSES = ("ˈ", "ˌ")
# Matching a long text all at once would take many seconds.
_WORDS_AT_ONCE = 12
_WORDS_AHEAD = 6
_SPARE_SOUNDS = 20


def word_starts(text: str, pronounce: Callable[[str], list[str]]) -> Iterator[tuple[int, int]]:
    """For each word that is said, its offset in `text` and its index in `pronounce(text)`."""
    phonemes = pronounce(text)
    indices = [index for index, sound in enumerate(phonemes) if _counts(sound)]
    together = [phonemes[index] for index in indices]
    alone = {
        word.start(): [*sounds, " "]
        for word in re.finditer(r"\S+", text)
        if (sounds := list(filter(_counts, pronounce(word[0]))))
    }
    offsets, reached = list(alone), 0
    for first in range(0, len(offsets), _WORDS_AT_ONCE):
        batch = offsets[first : first + _WORDS_AT_ONCE + _WORDS_AHEAD]
        starts = _match([alone[offset] for offset in batch], together, reached)
        for offset, start in zip(batch[:_WORDS_AT_ONCE], starts, strict=False):
            if start < len(indices):
                yield offset, indices[start]
        reached = starts[min(_WORDS_AT_ONCE, len(starts) - 1)]


def _match(words: list[list[str]], together: list[str], first: int) -> list[int]:
    """Where each word starts in `together`, given that they begin at about `first`."""
    sounds = list(chain.from_iterable(words))
    said = together[first : first + len(sounds) + _SPARE_SOUNDS]
    matcher = SequenceMatcher(None, sounds, said, autojunk=False)
    places = [
        first + said_start + step * (said_end - said_start) // (end - start)
        for _, start, end, said_start, said_end in matcher.get_opcodes()
        for step in range(end - start)
    ]
    return [places[start] for start in accumulate(map(len, words[:-1]), initial=0)]


def _counts(sound: str) -> bool:
    """Stress and punctuation depend on the neighbours, so they would only spoil the match."""
    return sound == " " or (sound[0].isalpha() and sound not in _STRESSES)
