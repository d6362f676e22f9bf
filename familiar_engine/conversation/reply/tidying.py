"""Takes out of a model's text what was never meant to be read or heard."""

import re

SILENT = "<silent>"

_SILENCE = re.compile(r"<silent\s*/?>", re.IGNORECASE)
_MARKUP = re.compile(
    r"<(think|thinking|tool_calls?|tool_use|function_calls?|function|invoke)"
    r"(?=[=>/]|\s+[\w-]+=|\s*\Z).*?(?:</\1>|\Z)"  # Python's <function f at 0x1> is no tag.
    r"|(?:\[TOOL_CALLS\]|<[|｜](?:tool|python_tag)).*"
    rf"|{_SILENCE.pattern}",
    re.DOTALL | re.IGNORECASE,
)
_MAY_BECOME_MARKUP = re.compile(
    r"(?:<[|｜]?[a-z_]{0,16} ?/?|<[a-z_]{5,14}\s+[\w-]{1,20}|\[[A-Z_]{0,10})\Z"
)
_TIME = re.compile(r"\A\s*\[\d\d:\d\d\]\s*|(?:\A|(?<=\n))\[[\d:]{0,5}\]?\s*\Z")
# Some models' templates open the thought for them, so that only its end is in the text.
_UNOPENED_THOUGHT = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)


def tidy_reply(text: str, name: str) -> str:
    """Without reasoning, tool markup or an imitated time and name. SILENT if it chose silence."""
    words = _UNOPENED_THOUGHT.sub("", _MARKUP.sub("", text)).strip()
    label = rf"^(?:\[\d\d:\d\d\]\s*)?(?:(?:\*\*)?{re.escape(name)}(?::\*\*|\*\*:|:)\s*)?"
    words = re.sub(label, "", words, flags=re.IGNORECASE)
    return SILENT if not words.strip("`\"'*. ") and _SILENCE.search(text) else words


def without_time(text: str) -> str:
    """Of a text that is still being written: less an imitated time, or the start of one."""
    return _TIME.sub("", text)


def safe_so_far(text: str) -> str:
    """What of a text that is still being written is sure to be no markup. It only ever grows."""
    return _MARKUP.sub("", _MAY_BECOME_MARKUP.sub("", text))
