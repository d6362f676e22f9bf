"""Which entries a conversation fires, and which of those fit."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from familiar_engine.domain.calls import Item
from familiar_engine.memory.lore.books import Book, Entry, Rules
from familiar_engine.memory.lore.keys import KeyIndex, Matcher, Text

# Once this many of its entries have not fitted, a book is given up for the turn.
_MOST_OVER_BUDGET = 20
_MOST_ROUNDS = 12
_FEWEST_TOKENS = 5
_HIDDEN_KEY = re.compile(r"\{\{\s*hidden_key\s*:+([^{}]*)\}\}", re.IGNORECASE)
_SECONDARY: dict[str, Callable[[Iterable[bool]], bool]] = {
    "any": any,
    "all": all,
    "none": lambda found: not any(found),
    "not_all": lambda found: not all(found),
}


@dataclass(frozen=True, slots=True)
class Fired:
    """The item's origin says what fired it. One that is not sent says why."""

    rules: Rules
    item: Item


class Cause(NamedTuple):
    key: str
    # The entry whose text held the key, unless a message did.
    teller: str = ""


class Lore:
    """Every entry that can fire, the first to be kept coming first. Building one takes a while."""

    def __init__(self, books: Sequence[Book]) -> None:
        self.books = books
        usable = [
            (book, entry)
            for book in books
            if book.settings.enabled
            for entry in book.entries
            if entry.rules.enabled and entry.text
        ]
        self.entries = sorted(usable, key=lambda pair: _claim(pair[1].rules), reverse=True)
        self.index = KeyIndex(entry.rules for _, entry in self.entries)
        self.constants = {n for n, (_, entry) in enumerate(self.entries) if entry.rules.constant}
        self.deepest = max((_scan_depth(*pair) for pair in self.entries), default=0)


class Scan:
    """One turn's search. `lines` end with the `unanswered` ones, all of which are searched."""

    def __init__(
        self,
        lore: Lore,
        lines: Sequence[str],
        unanswered: int,
        budget: int,
        expand: Callable[[str], str],
        random: Random,
    ) -> None:
        self._lore = lore
        self._lines = lines
        self._unanswered = unanswered
        self._budget = budget
        self._expand = expand
        self._random = random
        self._matcher = Matcher(expand)
        self._fired: dict[int, Fired] = {}
        self._spent: Counter[Book] = Counter()
        self._over_budget: Counter[Book] = Counter()
        self._is_full = False
        self._group_winners: dict[str, str] = {}
        self._sent: set[str] = set()
        # What fired entries say, which may fire others, and which entry said each part.
        self._echoes: list[tuple[str, Text]] = []
        self._texts: dict[tuple[int, int], Text] = {}

    def run(self) -> list[Fired]:
        """Lowest order first."""
        lore = self._lore
        likely = lore.constants | lore.index.likely(self._text(lore.deepest))
        for _ in range(_MOST_ROUNDS):
            heard = len(self._echoes)
            for number, cause in self._with_one_of_each_group(dict(self._hits(likely))):
                if self._over_budget[lore.entries[number][0]] < _MOST_OVER_BUDGET:
                    self._admit(number, cause)
            if len(self._echoes) == heard or self._is_full:
                break
            said = "\n".join(text.as_written for _, text in self._echoes[heard:])
            likely |= lore.index.likely(Text(said))
        self._note_slow_keys(likely)
        fired = (self._fired[number] for number in sorted(self._fired))
        return sorted(fired, key=lambda each: each.rules.order)

    def _hits(self, likely: set[int]) -> Iterator[tuple[int, Cause]]:
        """No more from one book than could fit, however many entries share a key."""
        room = dict.fromkeys(self._lore.books, self._budget // _FEWEST_TOKENS + _MOST_OVER_BUDGET)
        for number in sorted(likely - self._fired.keys()):
            book, entry = self._lore.entries[number]
            if not room[book]:
                continue
            rules = entry.rules
            if self._echoes and (rules.exclude_recursion or not book.settings.recursive):
                continue
            if rules.only_recursion and not self._echoes:
                continue
            if cause := self._cause(rules, self._text(_scan_depth(book, entry))):
                room[book] -= rules.probability == 100 and not rules.groups
                yield number, cause

    def _cause(self, rules: Rules, text: Text) -> Cause | None:
        def is_found(key: str, where: Text = text) -> bool:
            return self._matcher.finds(key, rules, where)

        key = None if rules.constant else next(filter(is_found, rules.keys), "")
        if key == "" or any(map(is_found, rules.exclude_keys)):
            return None
        if rules.additional_keys and not any(map(is_found, rules.additional_keys)):
            return None
        if key is None:
            return Cause("constant")
        secondary = rules.secondary_keys
        if secondary and not _SECONDARY[rules.secondary_logic](map(is_found, secondary)):
            return None
        teller = next((name for name, echo in self._echoes[::-1] if is_found(key, echo)), "")
        return Cause(f"“{key}”", teller)

    def _with_one_of_each_group(self, hits: dict[int, Cause]) -> Iterator[tuple[int, Cause]]:
        def luck(number: int) -> tuple[bool, float]:
            rules = self._lore.entries[number][1].rules
            if rules.group_override:
                return True, rules.order
            # The highest of these draws wins as often as its share of the weights.
            return False, -self._random.expovariate(rules.group_weight or 1e-9)

        grouped = [number for number in hits if self._lore.entries[number][1].rules.groups]
        for number in sorted(grouped, key=luck, reverse=True):
            entry = self._lore.entries[number][1]
            if taken := next((g for g in entry.rules.groups if g in self._group_winners), None):
                why = f"{self._group_winners[taken]} won the group {taken}"
                self._leave_out(number, hits.pop(number), why)
            else:
                self._group_winners |= dict.fromkeys(entry.rules.groups, entry.label)
        yield from hits.items()

    def _admit(self, number: int, cause: Cause) -> None:
        book, entry = self._lore.entries[number]
        rules, own_budget = entry.rules, book.settings.token_budget
        if rules.probability < 100 and self._random.random() * 100 >= rules.probability:
            return self._leave_out(number, cause, f"missed its {rules.probability:g}% chance")
        if entry.text in self._sent:
            return self._leave_out(number, cause, "another entry says the same")
        item = Item(self._expand(entry.text).strip(), _origin(entry, cause))
        is_over = self._spent.total() + item.tokens > self._budget
        if is_over or 0 < own_budget < self._spent[book] + item.tokens:
            self._over_budget[book] += 1
            self._is_full |= is_over
            limit = f"lore's {self._budget:,}" if is_over else f"its book's {own_budget:,}"
            return self._leave_out(number, cause, f"over {limit} tokens")
        self._spent[book] += item.tokens
        self._sent.add(entry.text)
        self._fired[number] = Fired(rules, item)
        if book.settings.recursive and not rules.prevent_recursion:
            echo = "\n".join([item.text, *_HIDDEN_KEY.findall(entry.text)])
            self._echoes.append((entry.label, Text(echo)))
        return None

    def _leave_out(self, number: int, cause: Cause, why: str) -> None:
        entry = self._lore.entries[number][1]
        item = Item(entry.text, _origin(entry, cause))
        self._fired[number] = Fired(entry.rules, item.left_out(why))

    def _note_slow_keys(self, likely: set[int]) -> None:
        slow = self._matcher.too_slow
        for number in sorted(likely - self._fired.keys()) if slow else ():
            if keys := slow.intersection(self._lore.entries[number][1].rules.keys):
                self._leave_out(
                    number, Cause(f"“{min(keys)}”"), "the search for its key took too long"
                )

    def _text(self, depth: int) -> Text:
        if (key := (depth, len(self._echoes))) not in self._texts:
            lines = self._lines[-max(depth, self._unanswered) :] if depth else []
            echoes = (text.as_written for _, text in self._echoes)
            self._texts[key] = Text("\n".join([*lines, *echoes]))
        return self._texts[key]


def _claim(rules: Rules) -> tuple[bool, float, float]:
    return rules.constant, rules.order if rules.priority is None else rules.priority, rules.order


def _scan_depth(book: Book, entry: Entry) -> int:
    own = entry.rules.scan_depth
    return (book.settings.scan_depth if own is None else own) + entry.rules.sticky


def _origin(entry: Entry, cause: Cause) -> str:
    return f"{cause.key} → {entry.label}" + (f", by way of {cause.teller}" if cause.teller else "")
