"""What it makes of replies, markup, pictures, files, forwards and voice notes."""

import asyncio
import base64
import io

import av
import numpy as np
import pytest
from PIL import Image

from familiar_engine.domain.chat import Surroundings
from tests.memory.test_privacy_on_discord import settled
from tests.standins.spoken import RECOGNISER, ensure_model, spoken
from tests.waiting import until


@pytest.fixture
def prompt_for(llm, discord):
    async def say(bot, channel, person, text="Wisp?", **fields):
        await channel.say(person, text, **fields)
        await channel.next_message()
        await bot.inbox.wait_until_idle()
        return llm.requests[-1]

    return say


def picture(size=(8, 8), format="PNG", mode="RGB", **options):
    Image.new(mode, size).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def opened(data_url):
    return Image.open(io.BytesIO(base64.b64decode(data_url.partition(",")[2])))


def ogg(audio, rate=48_000):
    with av.open(file := io.BytesIO(), "w", format="ogg") as container:
        stream = container.add_stream("libopus", rate, {"compression_level": "0"}, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.frombuffer(audio, "<i2")[None], "s16", "mono")
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def voice_note(content):
    return {"attachments": {"voice-message.ogg": content}, "voice_note_s": 2}


def on_disk(home, marker):
    return [p.name for p in home.folder.path.rglob("*") if p.is_file() and marker in p.read_bytes()]


async def test_markup_becomes_names_and_a_hidden_channel_keeps_its_own(home, inn, discord, llm):
    inn.tavern.topic, inn.server.description = "Ale and talk", "By the river"
    plots, ale = inn.server.add_channel("coup-plots"), inn.server.add_emoji("ale")
    await plots.keep_to(inn.keepers)
    inn.server.add_member(inn.tomas, nick="Old Tom")
    async with home.running() as bot:
        scenes = []
        bot.prompter.sources.append(lambda scene: asyncio.sleep(0, scenes.append(scene) or ()))
        first = await inn.tavern.say(inn.tomas, "Evening")
        await inn.tavern.say(
            inn.ingrid,
            f"Wisp {ale} {inn.tomas.mention} {inn.keepers.mention} {inn.cellar.mention} "
            f"{plots.mention} <t:1748779200:R> <t:{'9' * 19}> </roll:1>",
            stickers=["Wave"],
            reply_to=first,
        )
        await inn.tavern.next_message()

    assert llm.requests[0].messages[-1]["content"] == (
        "[12:00] Ingrid: Wisp :ale: @Old Tom @Keepers #cellar #a-private-channel "
        f"2025-06-01 12:00 UTC <t:{'9' * 19}> /roll [sticker: Wave]"
    )
    heard = scenes[0].window.turns[-1].arrived_as
    assert heard.replied_to == "Tomas"
    assert heard.surroundings == Surroundings("Ale and talk", False, "By the river", "default", 4)


async def test_a_quote_is_fetched_and_follows_edits_and_erasure(home, inn, clock, prompt_for):
    old = await inn.tavern.say(inn.tomas, "the key is under the anvil")
    fleeting = await inn.tavern.say(inn.keeper, "I owe Bram forty crowns")
    clock.advance(60)
    async with home.running() as bot:
        asked = await prompt_for(
            bot, inn.tavern, inn.ingrid, reply_to=old, comes_with_replied=False
        )
        assert "replies to this, by Tomas: the key is under the anvil]" in asked.text
        assert "crowns" in (await prompt_for(bot, inn.tavern, inn.ingrid, reply_to=fleeting)).text

        await fleeting.delete()
        await bot.mind.erasure.forget(f"discord-{inn.tomas.id}")
        asked = await prompt_for(bot, inn.tavern, inn.ingrid, reply_to=old)
        assert "anvil" not in asked.text and "crowns" not in asked.text
        assert not on_disk(home, b"anvil")

        recent = await inn.tavern.say(inn.keeper, "we sail at dawn")
        await inn.tavern.say(inn.keeper, "more ale")
        await prompt_for(bot, inn.tavern, inn.ingrid, reply_to=recent)
        await recent.edit("we sail at dusk")
        await settled(inn.tavern.discord)
        asked = await prompt_for(bot, inn.tavern, inn.ingrid)
        assert "by Keeper: we sail at dusk]" in asked.text and "dawn" not in asked.text


async def test_its_own_erased_reply_is_not_brought_back(bot, inn, discord, llm, prompt_for):
    llm.script("So your code is zq7731x.")
    await prompt_for(bot, inn.tavern, inn.tomas, "Wisp, my code is zq7731x")
    await bot.mind.erasure.forget(f"discord-{inn.tomas.id}")

    await inn.tavern.forward(inn.ingrid, inn.tavern.sent[0])
    asked = await prompt_for(bot, inn.tavern, inn.ingrid, "what?", reply_to=inn.tavern.sent[0])
    assert "zq7731x" not in asked.text


async def test_a_forward_shows_only_its_copy_and_is_never_stored(home, inn, clock, prompt_for):
    home.subscribe(inn.cellar)
    await inn.cellar.keep_to(inn.keepers)
    async with home.running() as bot:
        source = await inn.cellar.say(inn.keeper, "the wine is watered", attachments=["why.txt"])
        other = await inn.cellar.say(inn.keeper, "the ferry leaks")
        await settled(inn.tavern.discord)
        for message in (source, other):
            await inn.tavern.forward(inn.ingrid, message)
        asked = await prompt_for(bot, inn.tavern, inn.ingrid)
        assert "forwards this: the wine is watered [attached why.txt: data ]]" in asked.text
        assert "Keeper" not in asked.text and "cellar" not in asked.text
        assert home.turns()[2] == ("[a forwarded message]", "heard")

        await other.edit("the ferry is stolen")
        await settled(inn.tavern.discord)
        asked = await prompt_for(bot, inn.tavern, inn.ingrid)
        assert "ferry" not in asked.text and "watered" in asked.text

        clock.advance(60)
        await bot.mind.erasure.forget(f"discord-{inn.keeper.id}")
        await inn.tavern.forward(inn.ingrid, source)
        assert "watered" not in (await prompt_for(bot, inn.tavern, inn.ingrid)).text
        assert not on_disk(home, b"watered")


async def test_pictures_are_shrunk_and_shown_or_else_explained(bot, home, inn, discord, prompt_for):
    sideways = Image.Exif()
    sideways[0x0112], sideways[0x010F] = 6, "A camera's maker"
    files = {
        "ferry.jpg": picture((2048, 512), "JPEG", exif=sideways),
        "torn.png": picture()[:40],
        "vast.png": picture((6000, 6000), mode="1"),
        "heavy.png": bytes(20 * 1024 * 1024 + 1),
        "fifth.png": picture(),
    }
    asked = await prompt_for(bot, inn.tavern, inn.ingrid, attachments=files)
    (shown,) = map(opened, asked.pictures)
    assert shown.size == (256, 1024) and not shown.getexif()
    for why in ("torn.png: it is damaged", "vast.png: it is too", "heavy.png: it is too"):
        assert f"[You cannot see the picture {why}" in asked.text
    assert sorted(discord.downloads) == ["ferry.jpg", "torn.png", "vast.png"]
    assert (await prompt_for(bot, inn.tavern, inn.tomas)).pictures == asked.pictures
    assert not on_disk(home, b"base64")

    await bot.change_settings({"llm.main_prose.vision": False})
    asked = await prompt_for(bot, inn.tavern, inn.ingrid, attachments={"cat.png": picture()})
    assert "[You cannot see the picture cat.png.]" in asked.text
    assert not asked.pictures and "cat.png" not in discord.downloads


async def test_text_files_and_embeds_are_read(bot, home, inn, discord, prompt_for):
    rhyme = "Blåbær\nog fløte"
    spellings = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
    files = {f"{each}.txt": rhyme.replace("\n", "\r\n").encode(each) for each in spellings}
    files |= {"long.txt": "é".encode() * 50_000, "fake.txt": b"\0\1\2", "tools.zip": b"PK"}
    message = await inn.tavern.say(inn.ingrid, "see https://example.org", attachments=files)
    await message.unfurl("The tide table")
    dice = {"type": "rich", "title": "Roll", "fields": [{"name": "d20", "value": "17"}]}
    await inn.tavern.say(discord.add_user("dicebot", bot=True), "", embeds=[dice])

    asked = await prompt_for(bot, inn.tavern, inn.tomas)
    assert asked.text.count(f".txt:\n{rhyme}\n]") == len(spellings)
    assert f":\n{'é' * 1000}… (the rest is left out)" in asked.text
    assert "[attached fake.txt, which you cannot open: it is not text]" in asked.text
    assert "[attached tools.zip, which you cannot open]" in asked.text
    assert "[Ingrid's next message shows: The tide table]" in asked.text
    assert "[dicebot's next message shows: Roll — d20: 17]" in asked.text
    assert "tools.zip" not in discord.downloads

    await message.edit("see nothing")
    await settled(discord)
    assert home.turns()[0][0].startswith(f"see nothing [attached utf-8.txt:\n{rhyme}")


async def test_it_downloads_only_from_discord_and_where_it_listens(
    bot, inn, discord, llm, prompt_for
):
    await inn.cellar.say(inn.ingrid, "Wisp", attachments=["unheard.txt"])
    await discord.dm(inn.tomas).say(inn.tomas, "hello", attachments=["waiting.txt"])
    elsewhere = llm.local_base.removesuffix("/v1")
    asked = await prompt_for(bot, inn.tavern, inn.ingrid, attachments=["a.txt"], files_at=elsewhere)
    assert "which you cannot open: it is not on Discord]" in asked.text
    assert not [path for path in llm.paths if "a.txt" in path]

    await prompt_for(bot, discord.dm(inn.owner), inn.owner, attachments=["first.txt"])
    await settled(discord)
    assert discord.downloads == ["first.txt"]


async def test_a_slow_download_keeps_its_channels_order_and_holds_up_no_other(
    home, inn, discord, clock, prompt_for
):
    home.subscribe(inn.cellar)
    discord.slow_files["slow.txt"] = released = asyncio.Event()
    async with home.running() as bot:
        await inn.tavern.say(inn.ingrid, "one", attachments=["slow.txt"])
        await (await inn.tavern.say(inn.ingrid, "two")).edit("two, edited")
        await (await inn.tavern.say(inn.ingrid, "regretted")).delete()
        await prompt_for(bot, inn.cellar, inn.tomas)
        await clock.pass_wait_of(15)
        await settled(discord)

        await inn.tavern.say(inn.ingrid, "cut short", attachments=["slow.txt"])
        await until(lambda: len(discord.downloads) == 2)
    await settled(discord)
    released.set()

    assert [text for text, _ in home.turns()[2:]] == [
        "one [attached slow.txt, which you cannot open: it took too long]",
        "two, edited",
    ]


async def test_voice_notes_go_to_deepgram(deepgram, bot, home, inn, discord, prompt_for):
    deepgram.transcribe = lambda audio: f"Wisp, {round(len(audio) / 32_000)} seconds."
    note = voice_note(ogg(bytes(2 * 96_000)))
    deepgram.fail_next(503)
    asked = await prompt_for(bot, inn.tavern, inn.ingrid, "", **note)
    assert asked.text.endswith("Ingrid: [voice note: Wisp, 2 seconds.]")
    assert deepgram.requests[-1].getall("keyterm")[0] == "Wisp"

    await inn.tavern.command(inn.tomas, "voice-opt-out")
    await inn.tavern.say(inn.tomas, "", **note)
    await inn.tavern.say(inn.ingrid, "", **voice_note(b"#EXTM3U\nnot a sound"))
    await inn.tavern.say(inn.ingrid, "", **voice_note(ogg(bytes(181 * 16_000), 8000)))
    deepgram.fail_next(402)
    await inn.tavern.say(inn.ingrid, "", **note)
    await settled(discord)
    await bot.change_settings({"spend.cap": 0.001})
    await inn.tavern.say(inn.ingrid, "", **note)
    await settled(discord)
    assert home.rows("SELECT provider, round(amount) FROM speech_use") == [("deepgram", 2)]
    assert [text.partition("cannot hear: ")[2] for text, _ in home.turns()[2:]] == [
        "they have asked not to be heard]",
        "it is damaged]",
        "it is over 3 minutes long]",
        "your hearing failed]",
        "your budget was used up when it came]",
    ]
    assert "Deepgram has no credit left" in home.read("logs/familiar.log")


async def test_a_voice_note_is_transcribed_with_no_account(bot, home, inn, discord):
    note = voice_note(ogg(await spoken("Is the road open?")))
    await inn.tavern.say(inn.ingrid, "", **note)
    await settled(discord)
    model = await ensure_model("recogniser", RECOGNISER)
    await bot.change_settings({"voice.embedded_recogniser": model.name})
    await inn.tavern.say(inn.ingrid, "", **note)
    await settled(discord)

    assert [text for text, _ in home.turns()] == [
        "[a voice note, which you cannot hear: your hearing is not set up]",
        "[voice note: Is the road open?]",
    ]
