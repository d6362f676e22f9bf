"""Whom the familiar is talking with in a call, and so which remarks are meant for it."""

import math
from collections.abc import Sequence

from familiar_engine.domain.chat import Address, Author
from familiar_engine.voice.judging import words_in
from familiar_engine.voice.listener import Utterance


class Exchange:
    """People are keyed by their slugs."""

    def __init__(self) -> None:
        self.answering: set[str] = set()
        self._partners: set[str] = set()
        self._ends_s = -math.inf

    def answered(self, partners: set[str], open_until_s: float) -> None:
        self._partners, self._ends_s = partners, open_until_s

    def move_on(self) -> None:
        self._partners = set()

    def address_of(self, utterance: Utterance, people: Sequence[Author]) -> Address | None:
        if len(people) == 1:
            return Address.ALONE
        slug = utterance.author.slug
        others = {word for each in people if each.slug != slug for word in words_in(each.label)[:1]}
        if not others.isdisjoint(words_in(utterance.text)[:2]):
            return None
        is_partner = slug in self._partners and utterance.began_s <= self._ends_s
        return Address.FOLLOW_UP if is_partner or slug in self.answering else None
