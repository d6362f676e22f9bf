"""Splitting a long reply into messages, at the most natural breaks."""

import re
import unicodedata

# As in Discord: a fence may be anywhere in a line, and one that is never closed is plain text.
_BLOCK = re.compile(r"\\.|```(?:(?P<language>[A-Za-z0-9_+#.-]{1,32})\r?\n)?(?P<code>.+?)```", re.S)
_CLOSER = "\n```"
_LEAST_CODE_ROOM = 4

_PARAGRAPH = re.compile(r"\n[ \t\r]*\n")
_LINE = re.compile(r"\n")
_SENTENCE = re.compile(r"[.!?…][\"'”’)*_]*\s|[。！？｡][。！？」』）”’]*")
_WORD = re.compile(r"(?<=\S)[^\S\xa0\u202f]")
# Best first. True marks what is worth a short part, if that lets the next one hold it whole.
_PROSE_BREAKS = ((_PARAGRAPH, False), (_LINE, False), (_SENTENCE, False), (_WORD, True))
_CODE_BREAKS = ((_PARAGRAPH, False), (_LINE, True), (_WORD, True))

_SPACE = re.compile(r"\s*")
_BLANK_LINES = re.compile(r"(?:\s*\n)?")
_JOINER = "\u200d"
_MODIFIER = re.compile("[\u200d\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")


def split_message(text: str, limit: int) -> list[str]:
    """Non-blank parts of at most `limit` UTF-16 code units, and none for a blank text.

    A code block that fits in a part is kept whole; a longer one is closed and reopened.
    """
    if limit < 2:
        raise ValueError("the limit must leave room for any one character")
    if _units(text) <= limit:
        return [text] if text.strip() else []
    parts: list[str] = []
    carried, done = "", 0
    for block in _BLOCK.finditer(text):
        opener = f"```{block['language'] or ''}\n"
        room = limit - len(opener) - len(_CLOSER)
        code = (block["code"] or "").rstrip()
        if not code or _units(block[0]) <= limit or room < _LEAST_CODE_ROOM:
            continue
        code = code[_skip(_BLANK_LINES, code, 0) :]
        before = carried + text[done : block.start()]
        parts += _split_prose(before, limit)
        lead = parts[-1] + before[len(before.rstrip()) :] if before.strip() else ""
        left = room - _units(lead)
        if lead and left >= room / 2 and not left < _units(code.partition("\n")[0]) <= room:
            parts.pop()
        else:
            lead, left = "", room
        pieces = [opener + piece + _CLOSER for piece in _split_code(code, left, room)]
        pieces[0] = lead + pieces[0]
        carried, done = pieces.pop(), block.end()
        parts += pieces
    return parts + _split_prose(carried + text[done:], limit)


def _split_prose(text: str, limit: int) -> list[str]:
    text = text.strip()
    in_block = bytearray(len(text) + 1)
    for block in _BLOCK.finditer(text):
        if block["code"] and _units(block[0]) <= limit:
            in_block[block.start() + 1 : block.end()] = b"\1" * (len(block[0]) - 1)
    parts = []
    start = 0
    while start < len(text):
        end = _reach(text, start, limit)
        if in_block[end]:
            end = in_block.rindex(0, start, end)
        else:
            end = _choose_break(text, start, end, limit, _PROSE_BREAKS, in_block)
        parts.append(text[start:end].rstrip())
        start = _skip(_SPACE, text, end)
    return parts


def _split_code(code: str, first_room: int, room: int) -> list[str]:
    in_block = bytearray(len(code) + 1)
    pieces: list[str] = []
    start = 0
    while start < len(code):
        end = _reach(code, start, room if start else first_room)
        if code[start:end].isspace():  # Indentation that fills a whole message cannot be kept.
            start = _skip(_SPACE, code, start)
            end = _reach(code, start, room if pieces else first_room)
        end = _choose_break(code, start, end, room, _CODE_BREAKS, in_block)
        pieces.append(code[start:end].rstrip())
        start = _skip(_BLANK_LINES, code, end)
    return [piece for piece in pieces if piece]


def _choose_break(
    text: str,
    start: int,
    end: int,
    limit: int,
    breaks: tuple[tuple[re.Pattern[str], bool], ...],
    in_block: bytearray,
) -> int:
    """Where the part that begins at `start` should stop, given that it fits up to `end`."""
    if end == len(text):
        return end
    latest = _skip(_SPACE, text, end)  # Trailing space is dropped, so it takes no room.
    for pattern, keep_whole in breaks:
        found = (match.end() for match in pattern.finditer(text, start, latest + 1))
        cuts = [at for at in found if at <= latest and not in_block[at] and not _joined(text, at)]
        if late := [at for at in cuts if at - start >= (end - start) / 2]:
            if pattern in (_SENTENCE, _WORD):  # Do not leave a last part of a word or two.
                late = [at for at in late if len(text) - at >= limit // 8] or late
            return late[-1]
        if cuts and keep_whole:
            next_end = _reach(text, cuts[-1], limit)
            if next_end == len(text) or pattern.search(text, latest, next_end + 1):
                return cuts[-1]
    for at in range(end, start, -1):
        if not in_block[at] and not _joined(text, at) and not _inside_flag(text, start, at):
            return at
    return end


def _joined(text: str, at: int) -> bool:
    """Whether the characters on both sides of `at` are drawn as one."""
    if text[at - 1] == "\n":
        return False
    return (
        text[at - 1] == _JOINER
        or unicodedata.category(text[at]).startswith("M")
        or bool(_MODIFIER.match(text, at))
    )


def _inside_flag(text: str, start: int, at: int) -> bool:
    """A flag is a pair of regional indicators, so only counting tells where one ends."""
    first = at + 1
    while first > start and "\U0001f1e6" <= text[first - 1] <= "\U0001f1ff":
        first -= 1
    return first < at and (at - first) % 2 == 1


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _reach(text: str, start: int, limit: int) -> int:
    """The end of the longest stretch from `start` that fits."""
    end = min(start + limit, len(text))
    while (excess := _units(text[start:end]) - limit) > 0:
        end -= (excess + 1) // 2
    return end


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    assert match
    return match.end()
