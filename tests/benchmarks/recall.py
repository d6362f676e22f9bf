"""Evidence recall@10 on LoCoMo: `python -m tests.benchmarks.recall LOCOMO.json`.

Each conversation goes through `familiar import`, and its questions through `familiar recall`.
The score is the share of a question's evidence turns among the ten returned, in categories 1 to 4.
"""

import argparse
import asyncio
import json
import re
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from familiar_engine.config.folders import DataFolder
from tests.home import Home


def chat_log(conversation, channel, captions):
    for name, turns in conversation.items():
        if not re.fullmatch(r"session_\d+", name):
            continue
        began = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")  # noqa: DTZ007
        for turn in turns:
            caption = turn.get("blip_caption") if captions else None
            yield {
                "id": turn["dia_id"],
                "channel": channel,
                "author": turn["speaker"],
                "time": began.replace(tzinfo=UTC).isoformat(),
                "text": f"{turn['text']} [{caption}]" if caption else turn["text"],
            }


def questions(sample):
    """Each with its evidence, some of which is written as "D1:2; D3:4"."""
    for each in sample["qa"]:
        evidence = set(re.findall(r"D\d+:\d+", " ".join(each.get("evidence", ()))))
        if evidence and each["category"] <= 4:
            yield each["question"], evidence


async def shares_found(home, sample, channel, captions):
    lines = map(json.dumps, chat_log(sample["conversation"], channel, captions))
    imported = await home.shell("import", home.write("../log.jsonl", "\n".join(lines)))
    assert imported.code == 0, imported.err
    asked = list(questions(sample))
    typed = "\n".join(question for question, _ in asked)
    recalled = await home.shell("recall", "-", "--channel", channel, "--json", typed=typed)
    assert (recalled.code, recalled.err) == (0, ""), recalled.err
    answers = map(json.loads, recalled.out.splitlines())
    return [
        len(evidence & {item.get("id") for item in answer}) / len(evidence)
        for (_, evidence), answer in zip(asked, answers, strict=True)
    ]


async def measure(scratch, options):
    home = Home(DataFolder(scratch), clock=None)
    if options.model is not None:
        home.write("character.toml", f"memory.embedding_model = {json.dumps(options.model)}")
    everything = []
    for channel, sample in enumerate(json.loads(options.locomo.read_bytes()), 1):
        shares = await shares_found(home, sample, channel, options.captions)
        print(f"conversation {channel}: {mean(shares):.1%} of {len(shares)} questions")
        everything += shares
    print(f"all: {mean(everything):.1%} of {len(everything)} questions")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="github.com/snap-research/locomo, or part of it")
    parser.add_argument("--model", help="another embedding model, or '' for words alone")
    parser.add_argument("--captions", action="store_true", help="add pictures' captions to turns")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(Path(scratch).resolve(), parser.parse_args()))
