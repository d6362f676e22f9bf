"""Inputs just past a limit, given to the real command under a cap on memory and time."""

import io
import json

import psutil
from PIL import Image

from tests.cards.samples import card, entry, zipped
from tests.endurance.processes import exit_code_of, output_of, started
from tests.endurance.world import check_sound

MIB = 1024 * 1024
_MORE_BYTES, _CPU_S = 512 * MIB, 10


def _line(**changes):
    line = {"id": 1, "channel": 1, "author": "A", "time": "2025-01-01T00:00:00Z", "text": "x"}
    return json.dumps(line | changes) + "\n"


def _nested(depth):
    return json.loads("[" * depth + "]" * depth)


def _charx_with_picture(width, height):
    Image.new("1", (width, height)).save(picture := io.BytesIO(), "PNG")
    icon = {"type": "icon", "name": "main", "uri": "embeded://icon.png", "ext": "png"}
    return zipped({"card.json": card(assets=[icon]), "icon.png": picture.getvalue()})


# A file's name, a function that gives its content or its size, and what must be said of it.
IMPORTS = [
    ("a.jsonl", lambda: _line() + _line(text="x" * 100_001), "100,000 characters"),
    ("a.jsonl", lambda: _line() + _line(author="x" * 201), "200 characters"),
    ("a.jsonl", lambda: _line() + _line(more="x" * MIB), "1,048,576"),
    ("a.jsonl", lambda: _line() + _line(more=_nested(33)), "32 deep"),
    ("a.jsonl", lambda: "".join(_line(channel=n + 1) for n in range(20_001)), "20,000 channels"),
    ("a.json", lambda: card(description="x" * (MIB + 1)), "limit"),
    ("a.json", lambda: card(tags=["x" * 32 * MIB]), "limit"),
    ("a.json", lambda: card(tags=[0] * 2_000_001), "2,000,000"),
    ("a.json", lambda: card(extensions={"a": _nested(65)}), "64 deep"),
    ("a.json", lambda: card(alternate_greetings=list(map(str, range(1001)))), "1,000 greetings"),
    ("a.json", lambda: card(character_book={"entries": [entry(["k"], "x")] * 20_001}), "20,000"),
    ("a.charx", lambda: 1024 * MIB + 1, "limit"),
    ("a.charx", lambda: _charx_with_picture(5100, 5100), "picture: it is too large"),
]
SETTINGS = [
    ("#" * (MIB + 1), "1 MiB"),
    (f"aliases = {'[' * 33}{']' * 33}", "nested too deeply"),
    (
        "".join(f"[subagents.a{n}]\ndescription='x'\nsystem_prompt='x'\n" for n in range(21)),
        "20 at",
    ),
]
SHEETS = [
    ("x\n" * 10_001, "10,000 lines"),
    ("x" * 200_001, "200,000 characters"),
    (f"$if {'1+' * 1000}1: x", "2,000"),
    (f"$if {'!' * 101}1: x", "100 deep"),
    ("$if true: " * 11 + "x", "10 conditions"),
]
COUNT = len(IMPORTS) + len(SETTINGS) + len(SHEETS) + 1


async def just_past(world, random, times):
    home, scratch = world.home, world.home.data.path.parent
    for name, make, words in IMPORTS:
        await _refused(world, ["import", _saved(scratch / name, make())], words)
    (deep := scratch.joinpath("old", "memory", *"a" * 16)).mkdir(parents=True)
    for path in (deep / "a.md", scratch / "old" / "character.toml"):
        path.touch()
    await _refused(world, ["import", scratch / "old", "--familiar", "wisp"], "16 folders deep")
    for text, words in SHEETS:
        await _refused(world, ["facts", "check", _saved(scratch / "a.txt", text)], words)
    for text, words in SETTINGS:
        home.write("character.toml", text)
        await _refused(world, ["config", "get", "aliases", "--familiar", "wisp"], words)
    home.write("character.toml", "")
    await check_sound(home)
    assert not home.turns()
    return {}


def _saved(path, content):
    if isinstance(content, int):
        with path.open("wb") as file:
            file.write(b"PK\3\4")
            file.truncate(content)
    else:
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


async def _refused(world, command, words):
    output_of(world.home).write_text("")
    async with started(world, world.home, command) as process:
        child = psutil.Process(process.pid)
        child.rlimit(psutil.RLIMIT_DATA, (child.memory_info().data + _MORE_BYTES,) * 2)
        child.rlimit(psutil.RLIMIT_CPU, (_CPU_S,) * 2)
        code = await exit_code_of(process)
    said = output_of(world.home).read_text()
    assert code in (0, 1) and words in said and "Traceback" not in said, (words, said[-300:])
