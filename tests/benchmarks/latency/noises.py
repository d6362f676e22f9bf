"""Sounds that are not words, at SPEAKING_RATE."""

import numpy as np
import soxr

from familiar_engine.domain.speech import SPEAKING_RATE

# As phonemes, since eSpeak would spell out "mm".
MURMUR = "[[ m̩hˈm̩ ]]."
_ROOM_NOISE = 32_768 * 10 ** (-65 / 20)


def room_noise(length, seed=0):
    """A good microphone in a quiet room. No real one gives digital silence."""
    return np.random.default_rng(seed).normal(0, _ROOM_NOISE, length).astype("f4")


def murmur(voice_file):
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(voice_file)
    delivery = SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1.3)
    (said,) = voice.synthesize(MURMUR, delivery)
    return soxr.resample(said.audio_float_array, said.sample_rate, SPEAKING_RATE)


def cough(seed):
    """One or two bursts, each an explosion of air, a hiss, and a short voiced tail."""
    chance = np.random.default_rng(seed)
    bursts = [_burst(chance) * 0.7**index for index in range(1 + seed // 2 % 2)]
    return np.concatenate(bursts).astype("f4")


def _burst(chance):
    length_s = chance.uniform(0.28, 0.38)
    time = np.arange(round(length_s * SPEAKING_RATE)) / SPEAKING_RATE
    air = np.minimum(1, time / 0.008) * (np.exp(-time / 0.04) + 0.35 * np.exp(-time / 0.12))
    pitch = chance.uniform(170, 300) * (1 - 0.4 * time / length_s)
    pitch *= 1 + chance.normal(0, 0.3, len(time))
    pulses = 1 - 2 * (np.cumsum(pitch) / SPEAKING_RATE % 1)
    voicing = np.exp(-(((time - 0.6 * length_s) / chance.uniform(0.04, 0.07)) ** 2))
    source = air * chance.normal(0, 1, len(time)) + 0.25 * voicing * pulses
    hertz = np.fft.rfftfreq(len(time), 1 / SPEAKING_RATE)
    formants = np.array([600, 1350, 2500, 3700]) * chance.uniform(0.88, 1.15)
    throat = sum(
        gain / (1 + 1j * (hertz - centre) / width)
        for centre, width, gain in zip(
            formants, (90, 130, 200, 300), (1, 0.7, 0.4, 0.2), strict=True
        )
    )
    shaped = np.fft.irfft(np.fft.rfft(source) * throat, len(time))
    return shaped * np.minimum(1, (length_s - time) / 0.05)
