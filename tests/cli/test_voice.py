"""`familiar voice`, with files for the microphone and the speakers."""

import wave

import numpy as np

from familiar_engine.domain.speech import HEARING_RATE, SPEAKING_RATE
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
