"""What a sheet costs for each message: `python -m tests.benchmarks.facts [SHEET]`."""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path

from familiar_engine.facts import Channel, Said, Sheet, Situation
from tests.benchmarks.report import report

MESSAGES = (
    "hello there",
    "Wren, has anyone seen the ferry by the harbour tonight?",
    'She lifts the lantern. "The tide is turning, and the gulls know it." 🌊',
    "I told you about the storm and the rope and the bell, didn't I. " * 4,
)
HISTORY = [Said("Ingrid", text) for text in islice(cycle(MESSAGES), 100)]


def invented_sheet():
    """200 lines, of which a third are conditions and a sixth have macros."""
    lines = ["coins: 14", "$respond false", "$if mentioned: $respond", "$stream", "{{lastMessage}}"]
    for word in (f"thing{number}" for number in range(15)):
        lines += [f"remembers the {word} in way {way}" for way in range(7)]
        lines += [
            f'$if content.toLowerCase().includes("{word}"): thinks of the {word}',
            f'$if content.toLowerCase().includes("no {word}"): misses the {word}',
            f'$if content.match("\\\\b{word}s?\\\\b"): asks about the {word}',
            f"$if self.coins > 9 && idle_ms > 60000: dreams of the {word}",
            f"{{{{char}}}} shows {{{{author}}}} the {word}",
            f"sells the {word} for {{{{self.coins * 2}}}}",
        ]
    return "\n".join(lines)


def cpu_ms(work, times):
    began = time.process_time()
    work(times)
    return (time.process_time() - began) * 1000 / times


def measure(text):
    sheet = Sheet(text)

    def evaluate(times):
        # A new situation each time, as for a real message.
        for content in islice(cycle(MESSAGES), times):
            situation = Situation(
                name="Wren",
                author="Tomas",
                content=content,
                history=HISTORY,
                channel=Channel(name="harbour"),
                chars=("Wren", "Osric"),
                idle_ms=90_000,
            )
            assert sheet.evaluate(situation).facts

    evaluate(100)
    lines = f"{len(sheet.lines):,} lines"
    return {
        f"evaluate {lines} (µs)": [1000 * cpu_ms(evaluate, 100) for _ in range(30)],
        f"compile {lines} (ms)": [cpu_ms(lambda _: Sheet(text), 1) for _ in range(10)],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", nargs="?", type=Path)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    text = options.sheet.read_text(encoding="utf-8") if options.sheet else invented_sheet()
    report(measure(text) | measure("\n".join([text.strip()] * 10)), options.json)
