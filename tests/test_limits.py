"""Just past those limits in docs/limits.md that the tests of their features do not reach."""

import asyncio
import io
import logging
import sys
from dataclasses import replace

import pytest
from PIL import Image

from familiar_engine.cards.picture import PictureError, plain_png
from familiar_engine.cast.bindings import Reach
from familiar_engine.domain.chat import CONSOLE, Caller
from familiar_engine.domain.errors import FileError, NotAllowedError
from familiar_engine.facts import DiceError, roll
from familiar_engine.memory.files.disk import Disk
from familiar_engine.memory.lore.patterns import compiled
from familiar_engine.providers.embedded_servers import EmbeddedServers
from familiar_engine.rhythm.scripts import run_script
from familiar_engine.transfer.folder import source
from familiar_engine.transfer.folder.whole import import_folder
from tests.facts.trying import problems
from tests.home import say
from tests.memory.overheard import hear, note, texts, write
from tests.standins.openai import KEY, Say, calling
from tests.voice.room import INGRID, Room
from tests.waiting import until

MIB = 1024 * 1024


async def test_a_server_that_ignores_max_tokens_is_cut_off(engine, home, llm):
    await engine.change_settings({"llm.main_prose.max_tokens": 16})
    llm.script("and " * 100)
    await say(engine, "go on")

    assert 16 * 16 < len(home.turns()[-1][0]) <= 16 * 16 + len(" and")


async def test_an_embedded_model_may_be_silent_five_times_as_long(
    engine, home, llm, clock, tmp_path, monkeypatch
):
    async def serve_from_the_stand_in(_, target):
        return replace(target, api_base=llm.openrouter_base, api_key=KEY)

    monkeypatch.setattr(EmbeddedServers, "serve", serve_from_the_stand_in)
    (model := tmp_path / "slow.gguf").touch()
    llm.default = Say("Too late.", hold=asyncio.Event(), held_after=0)
    await engine.change_settings(
        {"llm.main_prose.model": f"local:{model}", "llm.timeout_s": 7, "llm.retries": 0}
    )
    await engine.console.say("Ingrid", "hello")
    await until(lambda: any("Ingrid: hello" in each.text for each in llm.requests))
    await until(lambda: clock.advance(35) or home.turns() == [("hello", "failed")])

    assert home.rows("SELECT reason FROM turns")[0][0].endswith("no answer for 35 s")


async def test_the_shortest_retries_use_up_ten_minutes_in_nineteen_passes(engine, llm, clock):
    """A `$retry` counts only if it is longer than all before it together."""
    waits_ms = [2**number for number in range(20)]
    sheet = "".join(f"$retry {ms}\n" for ms in waits_ms) + "$respond"
    await engine.cast_editing.write(engine.cast.familiar, sheet)
    await engine.console.say("Ingrid", "hello")
    for ms in waits_ms[:19]:
        await clock.pass_wait_of(ms / 1000)
    await until(lambda: not engine.stage._retries._waits)
    await engine.inbox.wait_until_idle()

    assert (engine.stage._retries._waits, llm.requests) == ({}, [])


async def test_a_ninth_tool_call_is_not_run(engine, llm):
    llm.script(Say("", calls=calling("roll_dice", dice="d1").calls * 9), "Done.")
    await say(engine, "roll")

    assert ["8 calls at most" in each for each in llm.requests[-1].results] == [False] * 8 + [True]


@pytest.mark.parametrize(
    ("file", "text", "most"),
    [
        ("character.toml", "modes.text_conversation_rp.simulate_typing = true", 8),
        ("facts.txt", "$stream", 20),
    ],
)
async def test_a_reply_of_many_parts_takes_only_so_many_messages(
    home, inn, llm, clock, file, text, most
):
    home.write(file, text)
    llm.script("\n\n".join(parts := [f"Part {n}." for n in range(most + 1)]))
    async with home.running():
        await inn.tavern.say(inn.ingrid, "Wisp?")
        await until(lambda: home.rows("SELECT * FROM calls"))
        await until(lambda: clock.advance(10) or len(home.turns()) == 2)

    sent = [message.content for message in inn.tavern.sent]
    assert (len(sent), " ".join(sent).split()) == (most, " ".join(parts).split())


async def test_an_utterance_ends_after_thirty_seconds(home, deepgram, cartesia, phrasebook, clock):
    deepgram.transcribe = lambda _: [("And", 0, 0.1), ("so", 0.1, 0.2)]
    async with home.running() as engine:
        await engine.calls.begin(room := Room(engine, phrasebook, [INGRID]))
        await room.begin_saying(INGRID, "Is the north road open?")
        clock.elapsed_s += 30.1  # No timer rings, so no pause is noticed.
        await room.begin_saying(INGRID, "Is the north road open?")

        assert (await until(home.turns))[0][0].startswith("And so")


async def test_a_writers_pass_keeps_twenty_memories_of_400_characters(engine, llm):
    await engine.change_settings({"llm.memory_writer.max_tokens": 4000})
    await hear(engine, "I keep many things")
    long = " ".join(f"word{n}" for n in range(70))[:401]
    await write(engine, llm, note(long), *(note(f"thing{n} kept{n} there{n}") for n in range(20)))

    kept = await texts(engine)
    assert (len(kept), 390 < max(map(len, kept)) <= 400) == (20, True)


async def test_a_learned_line_of_over_2000_characters_is_refused(engine, home, llm):
    await hear(engine, "I keep bees")
    await write(engine, llm, note("Ingrid keeps bees."))
    await engine.mind.library.write()
    file = "memory/people/console-ingrid.md"
    home.write(file, home.read(file).replace("Ingrid keeps bees.", "x" * 2001))
    await engine.mind.library.write()

    assert "2,000 characters" in engine.mind.library.problems[0].fix
    assert await texts(engine) == ["Ingrid keeps bees."]


def test_memory_files_past_64_mib_or_16_levels_are_not_read(tmp_path):
    for levels in (16, 17):
        (folder := tmp_path.joinpath(*"a" * levels)).mkdir(parents=True)
        (folder / "note.md").touch()
    found, (too_deep,) = Disk(tmp_path).scan()
    assert (list(found), too_deep.fix) == (["a/" * 16 + "note.md"], "is nested too deep to read")

    for number in range(65):
        with (tmp_path / f"{number}.md").open("wb") as file:
            file.truncate(MIB)
    found, problems = Disk(tmp_path).scan()
    assert (sum("/" not in name for name in found), "64 MiB" in problems[-1].fix) == (64, True)


async def test_only_the_start_of_a_scripts_output_is_used(tmp_path, clock):
    command = f'"{sys.executable}" -S -c "print(16001 * chr(120))"'

    assert await run_script(command, tmp_path, None, 5, clock) == "x" * 16_000


async def test_the_log_keeps_four_files_of_two_mib(engine, home, caplog, monkeypatch):
    monkeypatch.setattr(caplog.handler, "level", logging.CRITICAL)
    for _ in range(5 * 8):
        logging.getLogger("familiar_engine").info("x" * (MIB // 4 - 100))

    sizes = [path.stat().st_size for path in home.folder.log.parent.iterdir()]
    assert (len(sizes), max(sizes) <= 2 * MIB) == (4, True)


async def test_a_folder_of_too_many_files_is_not_imported(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_ENTRIES", 2)
    (old := tmp_path / "old").mkdir()
    for name in ("character.toml", "character.md", "facts.txt"):
        (old / name).touch()

    with pytest.raises(FileError, match="limit of 2 files"):
        await import_folder(engine.mind, old, lambda *_: None)


def test_a_picture_is_scaled_to_1536_pixels():
    Image.new("1", (1537, 8)).save(wide := io.BytesIO(), "PNG")

    assert Image.open(io.BytesIO(plain_png(wide.getvalue()))).width == 1536


def test_a_picture_of_over_64_mib_is_dropped(tmp_path):
    Image.new("1", (8, 8)).save(small := io.BytesIO(), "PNG")
    start, end = small.getvalue()[:-12], small.getvalue()[-12:]
    with (path := tmp_path / "padded.png").open("wb") as file:
        padding = 64 * MIB + 1 - len(start)
        file.write(start + padding.to_bytes(4) + b"paDd")
        file.seek(padding + 4, io.SEEK_CUR)
        file.write(end)

    with pytest.raises(PictureError, match="too large"):
        plain_png(path)


def test_a_lore_pattern_has_2000_characters_and_a_directive_50_strings():
    assert [bool(compiled(f"/{'a' * length}/")) for length in (2000, 2001)] == [True, False]
    assert not problems("$strip" + ' "a"' * 50)
    assert "at most 50 strings" in problems("$strip" + ' "a"' * 51)[0].message


def test_a_die_has_a_million_sides():
    assert roll("d1000000").total
    with pytest.raises(DiceError, match="1,000,000"):
        roll("d1000001")


async def test_the_size_of_a_cast(engine, home, llm):
    editing, ingrid = engine.cast_editing, Caller(INGRID)
    with pytest.raises(NotAllowedError, match="80 characters"):
        await editing.add("x" * 81, "", ingrid)
    for letter in "abcdefghijklmnopqrstuvwxy":
        entity = await editing.add(f"Guard {letter * 3}{ord(letter)}", "$respond", ingrid)
        await engine.cast_binding.bind(entity, Reach.CHANNEL, CONSOLE)
    with pytest.raises(NotAllowedError, match="own 25"):
        await editing.add("Captain", "", ingrid)
    with pytest.raises(NotAllowedError, match="25 entities are bound"):
        await engine.cast_binding.bind(await editing.create("Captain"), Reach.CHANNEL, CONSOLE)

    stagings = []
    engine.events.listen(lambda event: stagings.append(getattr(event, "staging", None)))
    await say(engine, "Halt!")
    assert max(len(each.players) for each in stagings if each) == 6


async def test_a_model_adds_100_facts_of_400_characters(engine, llm):
    await engine.change_settings({"tools.max_rounds": 5})
    await engine.cast_editing.write(engine.cast.familiar, "is calm")
    facts = ["x" * 401, *(f"knows rumour {n}" for n in range(101))]
    calls = [calling("add_fact", entity="Wisp", fact=fact).calls[0] for fact in facts]
    results = []
    for reply in range(0, len(calls), 40):
        rounds = range(reply, min(reply + 40, len(calls)), 8)
        llm.script(*(Say("", calls=tuple(calls[start : start + 8])) for start in rounds), "Hm.")
        await say(engine, "learn")
        results += llm.requests[-1].results

    assert [each[:4] for each in results] == ["Erro", *["Done"] * 100, "Erro"]
    assert "400" in results[0] and "too many facts" in results[-1]


async def test_the_latest_100_changes_to_an_entity_are_kept(engine, home):
    for number in range(101):
        await engine.cast_editing.write(engine.cast.familiar, f"is {number} years old")

    assert home.rows("SELECT count(*) FROM revisions") == [(100,)]
