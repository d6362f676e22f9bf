"""Dice, in roll20's notation."""

import operator
import re
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import NamedTuple

from familiar_engine.domain.errors import FamiliarError

MAX_DICE = 1000
MAX_SIDES = 1_000_000
MAX_EXPLOSIONS = 100
MAX_NOTATION = 100

_TERM = re.compile(
    r"\s*(?P<sign>[+-]?)\s*(?:(?P<count>\d*)d(?P<sides>\d+|%|f)(?P<explodes>!?)"
    r"(?:(?P<choice>k[hl]?|d[hl]|d(?=\d))(?P<chosen>\d*))?|(?P<number>\d{1,12}))\s*",
    re.ASCII,
)
_TARGET = re.compile(r"([<>]=?|=)\s*(\d+)\s*$", re.ASCII)
_TESTS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}
_EXAMPLES = "write dice as in d20, 2d6+3, 4d6kh3, 3d6! or 8d10>=7"


class DiceError(FamiliarError):
    """The message is safe to show to whoever asked for the roll."""


@dataclass(frozen=True, slots=True)
class Roll:
    """With a comparison, `total` counts the kept dice that pass it."""

    notation: str
    total: int
    kept: tuple[int, ...]
    dropped: tuple[int, ...]
    # More than the dice, if some exploded.
    throws: int

    def __str__(self) -> str:
        dropped = f", dropped {list(self.dropped)}" if self.dropped else ""
        return f"{self.notation}: {list(self.kept)}{dropped} = {self.total}"


class _Pool(NamedTuple):
    sign: int
    dice: int
    low: int
    high: int
    explodes: bool
    # Which of the dice count, once they are sorted from low to high.
    kept: slice


class Dice(NamedTuple):
    pools: tuple[_Pool, ...]
    modifier: int
    target: tuple[str, int] | None


def roll(notation: str, random: Random | None = None) -> Roll:
    """Raises DiceError for notation that is wrong or past a limit."""
    dice, random = parse_dice(notation), random or Random()
    total, throws = dice.modifier, 0
    kept: list[int] = []
    dropped: list[int] = []
    for pool in dice.pools:
        thrown = [_throw(pool, random) for _ in range(pool.dice)]
        throws += sum(map(len, thrown))
        faces = [sum(die) for die in thrown]
        counted = set(sorted(range(pool.dice), key=faces.__getitem__)[pool.kept])
        for index, face in enumerate(faces):
            (kept if index in counted else dropped).append(face)
        total += pool.sign * sum(faces[index] for index in counted)
    if dice.target:
        test, target = dice.target
        total = sum(_TESTS[test](face, target) for face in kept)
    return Roll("".join(notation.split()), total, tuple(kept), tuple(dropped), throws)


def _throw(pool: _Pool, random: Random) -> list[int]:
    faces = [random.randint(pool.low, pool.high)]
    while pool.explodes and faces[-1] == pool.high and len(faces) <= MAX_EXPLOSIONS:
        faces.append(random.randint(pool.low, pool.high))
    return faces


@lru_cache(256)
def parse_dice(notation: str) -> Dice:
    if len(notation) > MAX_NOTATION:
        raise DiceError(f"a roll has at most {MAX_NOTATION} characters")
    text, target = notation.lower(), None
    if comparison := _TARGET.search(text):
        text, target = text[: comparison.start()], (comparison[1], int(comparison[2]))
    pools, modifier, at = [], 0, 0
    while at < len(text):
        term = _TERM.match(text, at)
        if not term or (at and not term["sign"]):
            raise DiceError(_EXAMPLES)
        sign, at = -1 if term["sign"] == "-" else 1, term.end()
        if term["number"]:
            modifier += sign * int(term["number"])
        else:
            pools.append(_pool(term, sign))
    if not pools:
        raise DiceError(_EXAMPLES)
    if sum(pool.dice for pool in pools) > MAX_DICE:
        raise DiceError(f"a roll has at most {MAX_DICE:,} dice")
    return Dice(tuple(pools), modifier, target)


def _pool(term: re.Match[str], sign: int) -> _Pool:
    dice, chosen = int(term["count"] or 1), int(term["chosen"] or 1)
    low, high = {"%": (1, 100), "f": (-1, 1)}.get(term["sides"]) or (1, int(term["sides"]))
    if not 1 <= high <= MAX_SIDES:
        raise DiceError(f"a die has from 1 to {MAX_SIDES:,} sides")
    rest = max(dice - chosen, 0)
    kept = {
        None: slice(None),
        "k": slice(rest, None),
        "kh": slice(rest, None),
        "kl": slice(chosen),
        "dh": slice(rest),
        "d": slice(chosen, None),
        "dl": slice(chosen, None),
    }[term["choice"]]
    return _Pool(sign, dice, low, high, bool(term["explodes"]), kept)
