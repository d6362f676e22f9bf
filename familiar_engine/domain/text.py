"""Other people's text, made safe to show."""

import re

# Terminal controls other than tab and newline, and the marks that reverse the text after them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with nothing left in it that a terminal would obey."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def well_formed(text: str) -> str:
    """JSON and command lines can carry half a surrogate pair, which no file can."""
    return text.encode(errors="replace").decode()
