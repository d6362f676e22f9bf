"""Other people's text: read for a name, and made safe to show."""

import re

# Terminal controls other than tab and newline, and the marks that reverse the text after them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_REASONING = re.compile(r"^\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", re.DOTALL)
# These scripts put no spaces between words, so a name in them has no boundary to find.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"
_INSIDE_A_WORD = re.compile(f"(?<={_LETTER}){_LETTER}")


def printable(text: str) -> str:
    """The text with nothing left in it that a terminal would obey."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def well_formed(text: str) -> str:
    """JSON and command lines can carry half a surrogate pair, which no file can."""
    return text.encode(errors="replace").decode()


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def without_reasoning(text: str) -> str:
    return _REASONING.sub("", text).strip()


def words_in(text: str) -> list[str]:
    """The whole words that `says` would find. Scripts without spaces have none."""
    return re.findall(f"{_LETTER}+", text)


def says(text: str, name: str) -> bool:
    """Whether the name stands in the text as a whole word. Both must be casefolded."""
    start = text.find(name) if name else -1
    while start >= 0:
        if not (_INSIDE_A_WORD.match(text, start) or _INSIDE_A_WORD.match(text, start + len(name))):
            return True
        start = text.find(name, start + 1)
    return False
