"""Finds where each written word begins among a text's phonemes.

Counting gaps would drift: "in the" is said as one word and "$25" as three. So each word is also
pronounced alone, and the two pronunciations are matched up.
"""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

_STRESSES = ("ˈ", "ˌ")


def word_starts(text: str, pronounce: Callable[[str], list[str]]) -> Iterator[tuple[int, int]]:
    """For each word that is said, its offset in `text` and its index in `pronounce(text)`."""
    together = [(index, sound) for index, sound in enumerate(pronounce(text)) if _counts(sound)]
    alone: list[str] = []
    offsets: dict[int, int] = {}
    for word in re.finditer(r"\S+", text):
        sounds = list(filter(_counts, pronounce(word[0])))
        if sounds:
            offsets[len(alone)] = word.start()
            alone += [*sounds, " "]

    matcher = SequenceMatcher(None, alone, [sound for _, sound in together], autojunk=False)
    for _, start, end, said_start, said_end in matcher.get_opcodes():
        for position in filter(offsets.__contains__, range(start, end)):
            said = said_start + (position - start) * (said_end - said_start) // (end - start)
            if said < len(together):
                yield offsets[position], together[said][0]


def _counts(sound: str) -> bool:
    """Stress and punctuation depend on the neighbours, so they would only spoil the match."""
    return sound == " " or (sound[0].isalpha() and sound not in _STRESSES)
