"""Leaves out of a streaming reply whatever should not be read aloud."""

from collections.abc import Callable

import regex

_Found = regex.Match[str]

# Enough to recognise the end of a block, or of an address, that is being skipped.
_SKIPPED_TAIL = 16
_LINE_START = r"(?<=^|\n)"
_REASONING = r"(?i:think|thinking|reasoning)"
_ADDRESS_END = regex.compile(r"(?=[.,;:!?)\]*_\"”]*[\s>，。！？、）])>?")
_ONE_WORD = regex.compile(r"(?:(?![\p{Han}\p{Hiragana}\p{Katakana}])[\w'’-])+[.,!?]?")
_LIKE_A_VERB = regex.compile(r"(?i)(?!(?:yes|was|has|does|always|hers|y?ours)$)\w+[^isu'’]s")


def _marked(mark: str) -> str:
    """Words between two marks on one line, with a look at the next thing after them."""
    words = rf"(?:[^{mark}\n]|{mark}{{2}}|(?<=\w)_(?=[^\W_]))"
    return (
        rf"{mark}(?=[^\s{mark}])(?P<words>{words}{{1,500}}+)(?<=\S){mark}"
        rf"(?=[^{mark}])(?= {{0,3}}+(?P<next>.|\n))"
    )


class Speakable:
    """Decides one character at a time, so how the reply was cut into chunks cannot matter.

    Text is held back only while it may be the start of a rule. Every rule is bounded in length
    and gives up at the end of a line, so a mark that is never closed costs only a short wait.
    """

    def __init__(self, name: str, keep_audio_tags: bool) -> None:
        self._said = ""  # The last two characters, for rules that look behind.
        self._held = ""
        self._skipping_to: regex.Pattern[str] | None = None
        self._next_item = 1
        # The first rule that fits wins. What it gives is said in place of what it matched.
        rules: dict[str, str | Callable[[_Found], str]] = {
            r"^\[\d\d?:\d\d\]": "",
            rf"(?i:^(?:\*\*)?{regex.escape(name)}(?:\*\*)?:)": "",
            rf"<{_REASONING}>": lambda _: self._skip_to(rf"</{_REASONING}>"),
            rf"</{_REASONING}>": " ",
            r"```|~~~(?<=(?:^|\n)~~~)": lambda fence: self._skip_to(fence[0]),
            r"<?(?i:https?://|(?<![a-z])www\.(?=\w))": lambda _: self._skip_to(_ADDRESS_END),
            r"<(?:@[!&]?|#|a?:\w{1,32}:|t:|/[\w -]{1,99}:)\d{1,20}(?::\w)?>": " ",
            r"(?<![\w:]):[a-z][a-z\d_]{1,31}:": " ",
            r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]": " ",
            r"[\ufe0e\ufe0f\u20e3\U000e0020-\U000e007f]|(?<=^|\s)\u200d": "",
            r"!?\[(?P<words>[^][\n]{0,200})\]\((?:[^\s()]|\([^\s()]{0,99}\)){1,500}\)": self._label,
            r"\[\p{L}[\p{L} ,'’-]{0,60}\]": lambda tag: tag[0] if keep_audio_tags else " ",
            rf"{_LINE_START}(?:#{{1,6}}|-#|>{{1,3}}|[-+*•]) ": "",
            rf"{_LINE_START}(?P<number>\d\d?)[.)](?:\*\*)? ": self._numbered,
            r"(?<=\w )\*\*? (?=[\w(])|(?<=\d)\*(?=\d)|(?<=[^\W_])__?(?=[^\W_])": self._as_it_is,
            r"\*{2,3}(?=[^*])|_{2,3}(?=[^_])|~~|\|\||`|\\(?=[*_~`#>|])": "",
            _marked(r"\*"): self._emphasis_or_action,
            _marked("_"): self._emphasis_or_action,
            r"[*_]": "",
            r"\|": " ",
        }
        self._rules = [(regex.compile(pattern), said) for pattern, said in rules.items()]
        self._any_rule = regex.compile("|".join(rules))

    def feed(self, chunk: str) -> str:
        """What is now sure to be said, with single spaces or line breaks between its words."""
        said = []
        for character in chunk:
            self._held += character
            while self._held and (decided := self._decide()) is not None:
                said.append(self._say(decided))
        return "".join(said)

    def finish(self) -> str:
        return self.feed("\n")

    def _decide(self) -> str | None:
        """Takes something off the front of what is held, or gives None to wait for more."""
        if self._skipping_to:
            end = self._skipping_to.search(self._held)
            if not end:
                self._held = self._held[-_SKIPPED_TAIL:]
                return None
            self._held, self._skipping_to = self._held[end.end() :], None
            return " "
        text, start = self._said + self._held, len(self._said)
        if self._any_rule.match(text, start, partial=True):
            for pattern, said in self._rules:
                if found := pattern.match(text, start, partial=True):
                    if found.partial:
                        return None
                    self._held = text[found.end() :]
                    return said if isinstance(said, str) else said(found)
        self._held = self._held[1:]
        return text[start]

    def _say(self, text: str) -> str:
        if text.isspace():
            text = "\n" if text == "\n" else " "
            if self._said[-1:] in ("", "\n", text):
                return ""
        self._said = (self._said + text)[-2:]
        return text

    def _skip_to(self, end: str | regex.Pattern[str]) -> str:
        self._skipping_to = regex.compile(end)
        return ""

    def _as_it_is(self, found: _Found) -> str:
        return found[0]

    def _label(self, link: _Found) -> str:
        # Held again, because a label can have marks of its own.
        self._held = link["words"] + self._held
        return ""

    def _numbered(self, item: _Found) -> str:
        # Lists count up from one. "42. That is the answer." is no list.
        if int(item["number"]) not in (1, self._next_item):
            return f"{item['number']}. "
        self._next_item = int(item["number"]) + 1
        return ""

    def _emphasis_or_action(self, found: _Found) -> str:
        word, before, after = found["words"].strip("*_"), self._said.rstrip(" ")[-1:], found["next"]
        if not _ONE_WORD.fullmatch(word):
            return " "
        sentence_goes_on = after.islower() or after in ".,;:!?'’"
        if _LIKE_A_VERB.fullmatch(word):
            is_emphasis = before.isalnum() and sentence_goes_on
        elif before.isalnum() or before in (",", ";", ":", "—"):
            is_emphasis = True
        elif self._said.endswith(('"', "“")):
            is_emphasis = sentence_goes_on or after in '"”'
        else:
            is_emphasis = word.endswith("?") or (word[0].isupper() and sentence_goes_on)
        return word if is_emphasis else " "
