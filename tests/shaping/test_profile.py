"""[profile] reaches the Discord account, within Discord's limits, and shows in the panel."""

import io

import pytest
from PIL import Image

from familiar_engine.config.identity import Identity
from familiar_engine.platforms.discord.account_record import WINDOW
from tests.waiting import until

PROFILE = '[profile]\ndisplay_name = "Wisp"\ndescription = "A lamp."\navatar = "./Me.JPG"'


@pytest.fixture(autouse=True)
def one_clock(discord, clock):
    discord.clock = clock.monotonic


def paint(home, colour):
    notes = Image.Exif()
    notes[0x010E] = "taken at my house"
    Image.new("RGB", (2000, 2000), colour).save(home.folder.path / "Me.JPG", exif=notes)


def is_red(discord):
    return Image.open(io.BytesIO(discord.profile.avatar)).getpixel((0, 0))[0] > 200


async def test_it_is_sent_once_and_again_only_when_it_changes(home, inn, discord):
    home.write("character.toml", PROFILE)
    paint(home, "red")
    async with home.running():
        await until(lambda: "profile.avatar is now" in home.read("logs/familiar.log"))
    assert (discord.bot.name, discord.profile.description) == ("Wisp", "A lamp.")
    assert is_red(discord)
    assert b"my house" not in discord.profile.avatar

    async with home.running() as engine:
        await engine.change_settings({"profile.description": "A lantern."})
        await until(lambda: discord.profile.description == "A lantern.")
        assert len(discord.profile.tries) == 4
        paint(home, "blue")
        await until(lambda: not is_red(discord))


async def test_a_third_name_waits_its_hour_even_across_a_restart(home, inn, discord, clock):
    async with home.running() as engine:
        for name in ("One", "Two"):
            await engine.change_settings({"profile.display_name": name})
            await until(lambda name=name: engine.discord.account_name == name)
        await engine.change_settings({"profile.display_name": "Three"})
    async with home.running() as engine:
        troubles = await until(lambda: engine.account.troubles)
        assert troubles["display_name"].startswith("waits until 13:00")
        await engine.change_settings({"profile.display_name": "Four"})
        await clock.pass_wait_of(WINDOW.total_seconds())
        await until(lambda: not troubles)

    assert (discord.bot.name, len(discord.profile.tries), discord.refusals) == ("Four", 3, [])


async def test_the_panel_shows_the_key_and_what_discord_would_not_take(home, inn, discord):
    discord.profile.crowded_names.add("Wisp")
    home.write("character.toml", PROFILE)
    async with home.panel(size=(80, 24)) as operator:
        await until(lambda: len(operator.engine.account.troubles) == 2)
        await operator.press("escape", "P")
        await operator.sees(
            Identity(home.folder.path).public.fingerprint,
            "Too many users",
            "Me.JPG is not in the familiar's folder",
        )
        await operator.press("tab", "tab", "ctrl+u")
        await operator.enter("../../.env")
        await operator.sees("name a PNG, JPEG")
        await operator.press("ctrl+u", "enter")
        await until(lambda: "avatar" not in operator.engine.account.troubles)

    assert [key for key, _ in discord.profile.tries] == ["username", "description"]
