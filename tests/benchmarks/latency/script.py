"""What is said in a run, and in what order.

In a line, `^` follows a word at which the sentence could have ended, and `|` is a hesitation.
"""

import re
from dataclasses import dataclass
from importlib import import_module

VOICES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high")
SETS = ("held-out", "tuning")
TURNS = {"fluent": 12, "hesitant": 10, "aside": 10}
ASIDES = ("cough", "mm-hm")
# It shares no word with any reply, so that the two can be told apart by ear.
MISHEARD_REPLY = "Forgive these deafened ears, kindly repeat everything slowly."
_GOLDEN = 0.618034


@dataclass(frozen=True)
class Scene:
    """Someone says `line` and gets `reply`. An `aside` is a noise that they make during it."""

    kind: str
    number: int
    line: str
    reply: str
    voice: str
    pause_s: float = 0
    aside: str = ""

    @property
    def text(self):
        return re.sub(r"\^| \|", "", self.line)


def words_of(text):
    return re.findall(r"[a-z']+", text.lower())


def spread(number, start=0.0):
    """From 0 to 1. Unlike random draws, a few of these already cover the range evenly."""
    return (start + number * _GOLDEN) % 1


def scenes(set_name, counts):
    """A warm-up, which is not scored, and then the kinds in rotation."""
    lines = import_module(f"{__package__}.lines_{set_name.replace('-', '_')}")
    chosen = [Scene("warm-up", 0, "Good evening^ to you.", lines.REPLIES[0], VOICES[0])]
    for index in range(max(counts.values())):
        chosen += [_scene(lines, kind, index) for kind, count in counts.items() if index < count]
    return chosen


def _scene(lines, kind, index):
    pool = {"fluent": lines.FLUENT, "hesitant": lines.HESITANT, "aside": lines.BRIEF}[kind]
    replies = lines.BRIEF_REPLIES if kind == "aside" else lines.REPLIES
    # Each time that the lines come round again, they have other voices and replies.
    laps, place = divmod(index, len(pool))
    return Scene(
        kind,
        index + TURNS["fluent"] * (kind == "aside"),
        pool[place],
        replies[(place + laps) % len(replies)],
        VOICES[(place + laps) % len(VOICES)],
        pause_s=0.3 + 0.6 * spread(index, 0.99) if kind == "hesitant" else 0,
        aside=ASIDES[index % 2] if kind == "aside" else "",
    )
