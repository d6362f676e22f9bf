"""What a transcript says about a turn: whether it is over, and whether it was one at all.

The word lists are English. Other languages are judged by punctuation and length.
"""

import re


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
_NOISE_LABEL = re.compile(r"\[.*?\]|\(.*?\)|\*.*?\*")
_MURMUR = re.compile(r"m+-?h*m+|h+m+|uh-?huh|huh|a+h+a?|o+h+|(?:h[ae]-?)+h?|ahem")
_HESITATION = re.compile(r"u+[hm]+|e+rm?")
_ASSENT = _words(
    "yeah yes yep yup ok okay right sure true nice cool wow totally exactly indeed i see got it"
)
_OBJECTION = _words("stop wait no nope hold hang quiet enough shut sorry what")
_LEADS_ON = _words(
    "a an the and but or because if than my your our their whose with of from into i i'm"
)
_SELDOM_LAST = _words(
    "to for at in on by as about before after since until while when where which who that how so "
    "we they he she is are was were am be been has have had will would can could should might "
    "very just some any this these those his her its not like"
)
_SENTENCE_ENDS = (".", "!", "。", "！", "।")
_QUESTION_ENDS = ("?", "？", "؟")
_TRAILS_OFF = (",", "...", "…", "-", "—", "、", "，", ":", ";")
_UNSURE = 0.48
_WORDS_TALKED_THROUGH = {"stubborn": 3, "very_stubborn": 8}


def words_in(text: str) -> list[str]:
    return _WORD.findall(_NOISE_LABEL.sub(" ", text).casefold())


def doubt_of_end(text: str, by_ear: float | None) -> float:
    """From 0, for a turn that sounds finished, to 1 for one that plainly is not.

    `by_ear` is Smart Turn's probability, if there is one. It decides what the words cannot.
    """
    words, text = words_in(text), text.rstrip("\"'”’ ")
    if not words or all(map(_MURMUR.fullmatch, words)):
        return 0
    if text.endswith(_TRAILS_OFF) or words[-1] in _LEADS_ON or _HESITATION.fullmatch(words[-1]):
        return _UNSURE if text.endswith(_QUESTION_ENDS) else 1
    if text.endswith(_QUESTION_ENDS):
        return 0
    if words[-1] in _SELDOM_LAST and not text.endswith(_SENTENCE_ENDS) and (by_ear or 0) < 0.5:
        return 1
    is_finished = text.endswith(_SENTENCE_ENDS) if by_ear is None else by_ear >= 0.5
    return 0 if is_finished else _UNSURE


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
