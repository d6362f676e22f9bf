"""What of a voice's audio is played."""

import pytest

from familiar_engine.domain.speech import SPOKEN_FRAME_BYTES
from familiar_engine.voice.playback import Playback

HISS, SOUND = (level.to_bytes(2, "little", signed=True) for level in (-20, 3000))
FRAME = SPOKEN_FRAME_BYTES // 2


def played(audio):
    playback = Playback()
    playback.begin_piece("Well met.")
    playback.add(audio)
    playback.complete()
    return b"".join(iter(playback.read, None))


async def test_only_the_silence_before_the_first_sound_is_left_out():
    speech = SOUND * FRAME + HISS * FRAME + SOUND * FRAME
    assert played(HISS * 5 * FRAME + speech) == speech


@pytest.mark.parametrize("samples", [10, 5000, 5 * FRAME])
async def test_audio_that_is_all_silence_still_ends(samples):
    assert len(played(HISS * samples)) == SPOKEN_FRAME_BYTES
