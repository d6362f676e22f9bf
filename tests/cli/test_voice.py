"""`familiar voice`, with files for the microphone and the speakers."""

import sys
import wave

import numpy as np
import pytest
from click.testing import CliRunner

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import HEARING_RATE, SPEAKING_RATE
from familiar_tui.cli.voice import voice
from familiar_tui.cli.work.voice import call
from tests.standins.hub import Hub
from tests.standins.sound_card import SoundDeviceStandIn
from tests.standins.tones import decode

ROAD = "Is the north road open?"


async def test_the_reply_is_written_whole_on_the_inputs_timeline(
    home, tmp_path, deepgram, cartesia, phrasebook
):
    home.write("character.toml", "voice.pause_ms = 600")
    question = await phrasebook.clip(ROAD)
    with wave.open(str(tmp_path / "in.wav"), "wb") as file:
        file.setparams((1, 2, HEARING_RATE, 0, "NONE", ""))
        file.writeframes(question)
    result = await home.shell(
        "voice", "--input", tmp_path / "in.wav", "--output", tmp_path / "out.wav"
    )

    assert (result.code, result.out, result.err) == (
        0,
        f"Operator: {ROAD}\nWisp: The lamp is lit.\n",
        "",
    )
    with wave.open(str(tmp_path / "out.wav")) as file:
        said = file.readframes(file.getnframes())
    assert len(decode(said, SPEAKING_RATE)) == 4
    assert (
        np.flatnonzero(np.frombuffer(said, np.int16))[0] / SPEAKING_RATE
        > len(question) / 2 / HEARING_RATE
    )


async def test_a_missing_input_is_one_clear_message(home, tmp_path, deepgram, cartesia):
    result = await home.shell(
        "voice", "--input", tmp_path / "gone.wav", "--output", tmp_path / "out.wav"
    )

    assert (result.code, result.err.count("\n")) == (1, 1)
    assert "gone.wav: cannot be read" in result.err
    assert not (tmp_path / "out.wav").exists()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ((), "no sound output"),
        (("notes.wav", "out.wav"), "notes.wav: has no sound"),
        (("in.wav", "missing/out.wav"), "out.wav: cannot be written"),
    ],
)
async def test_a_call_that_cannot_be_held_downloads_nothing(
    bare_home, tmp_path, monkeypatch, files, message
):
    monkeypatch.setitem(sys.modules, "sounddevice", SoundDeviceStandIn())
    (tmp_path / "notes.wav").write_text("Not sound.")
    with wave.open(str(tmp_path / "in.wav"), "wb") as file:
        file.setparams((1, 2, HEARING_RATE, 0, "NONE", ""))
        file.writeframes(bytes(640))
    heard, said = [tmp_path / name for name in files] or (None, None)
    async with Hub() as hub:
        hub.stand_in(monkeypatch)
        with pytest.raises(FamiliarError, match=message):
            await call(bare_home.data, bare_home.folder, heard, said)
    assert hub.requests == []


def test_devices_are_listed_or_their_absence_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", card := SoundDeviceStandIn())
    assert "Plug one in" in str(CliRunner().invoke(voice, ["--devices"]).exception)

    card.plug_in("USB Mic", "input")
    assert CliRunner().invoke(voice, ["--devices"]).output == "USB Mic  (input, default)\n"
