"""What a transcript says about a turn: whether it is over, and whether it was one at all.

The word lists are English. Other languages are judged by punctuation and length.
"""

import re

_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
_NOISE_LABEL = re.compile(r"\[.*?\]|\(.*?\)|\*.*?\*")
_MURMUR = re.compile(r"m+-?h*m+|h+m+|uh-?huh|huh|a+h+a?|o+h+|(?:h[ae]-?)+h?|ahem")
_HESITATION = re.compile(r"u+[hm]+|e+rm?")
_ASSENT = frozenset(
    [
        "yeah",
        "yes",
        "yep",
        "yup",
        "ok",
        "okay",
        "right",
        "sure",
        "true",
        "nice",
        "cool",
        "wow",
        "totally",
        "exactly",
        "indeed",
        "i",
        "see",
        "got",
        "it",
    ]
)
_OBJECTION = frozenset(
    ["stop", "wait", "no", "nope", "hold", "hang", "quiet", "enough", "shut", "sorry", "what"]
)
_LEADS_ON = frozenset(
    [
        "a",
        "an",
        "the",
        "and",
        "but",
        "or",
        "because",
        "if",
        "than",
        "my",
        "your",
        "our",
        "their",
        "whose",
        "with",
        "of",
        "from",
        "into",
        "i",
        "i'm",
    ]
)
_SENTENCE_ENDS = (".", "!", "。", "！", "।")
_QUESTION_ENDS = ("?", "？", "؟")
_TRAILS_OFF = (",", "...", "…", "-", "—", "、", "，", ":", ";")
_WORDS_TALKED_THROUGH = {"stubborn": 3, "very_stubborn": 8}


def words_in(text: str) -> list[str]:
    return _WORD.findall(_NOISE_LABEL.sub(" ", text).casefold())


def sounds_finished(text: str, by_ear: float | None) -> bool:
    """`by_ear` is Smart Turn's probability, if there is one. It decides what the words cannot."""
    words, text = words_in(text), text.rstrip("\"'”’ ")
    if not words or text.endswith(_QUESTION_ENDS) or all(map(_MURMUR.fullmatch, words)):
        return True
    if text.endswith(_TRAILS_OFF) or words[-1] in _LEADS_ON or _HESITATION.fullmatch(words[-1]):
        return False
    return text.endswith(_SENTENCE_ENDS) if by_ear is None else by_ear >= 0.5


def may_carry_on(remark: str, tolerance: str) -> bool:
    """Whether the familiar goes on with its reply after this was said over it."""
    words = words_in(remark)
    if tolerance == "very_meek":
        return not words
    words = [
        word for word in words if not _MURMUR.fullmatch(word) and not _HESITATION.fullmatch(word)
    ]
    if tolerance == "meek" or not words:
        return not words
    if len(words) <= 3 and _ASSENT.issuperset(words) and not remark.endswith(_QUESTION_ENDS):
        return True
    return len(words) <= _WORDS_TALKED_THROUGH.get(tolerance, 0) and _OBJECTION.isdisjoint(words)
