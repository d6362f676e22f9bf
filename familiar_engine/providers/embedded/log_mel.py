"""The spectrogram that Whisper hears, and Smart Turn with it."""

import functools

import numpy as np
from numpy.typing import NDArray

from familiar_engine.domain.speech import HEARING_RATE

Samples = NDArray[np.float32]

_HOP = 160
_WINDOW = 400
_HANN = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)
# Slaney's mel scale is linear up to 1 kHz, which is 15 mels, and logarithmic above.
_KNEE_HZ, _KNEE_MELS, _LOG_STEP = 1000, 15, np.log(6.4) / 27


def to_samples(audio: bytes) -> Samples:
    return np.frombuffer(audio, "<i2", len(audio) // 2).astype(np.float32) / np.float32(32_768)


def log_mel(samples: Samples, bands: int = 80) -> Samples:
    """Shaped (1, bands, frames), with a frame for each 10 ms."""
    padded = np.pad(samples, _WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::_HOP][:-1]
    power = np.ascontiguousarray(np.abs(np.fft.rfft(frames * _HANN)).T) ** 2
    # A matrix product would wake BLAS threads, which spin. Each band has only a few bins anyway.
    mel = np.stack([(weights * power[bins]).sum(0) for bins, weights in _filters(bands)])
    level = np.log10(np.maximum(mel, 1e-10))
    scaled: Samples = ((np.maximum(level, level.max() - 8) + 4) / 4).astype(np.float32)
    return scaled[np.newaxis]


@functools.cache
def _filters(bands: int) -> list[tuple[NDArray[np.intp], Samples]]:
    """Triangles of equal area: for each band, its frequency bins and their weights."""
    mels = np.linspace(0, _KNEE_MELS + np.log(HEARING_RATE / 2 / _KNEE_HZ) / _LOG_STEP, bands + 2)
    above_knee = np.exp(_LOG_STEP * (mels - _KNEE_MELS))
    corners_hz = _KNEE_HZ * np.where(mels < _KNEE_MELS, mels / _KNEE_MELS, above_knee)
    bins_hz = np.fft.rfftfreq(_WINDOW, 1 / HEARING_RATE)
    filters = []
    for low, peak, high in np.lib.stride_tricks.sliding_window_view(corners_hz, 3):
        weights = np.interp(bins_hz, [low, peak, high], [0, 2 / (high - low), 0])
        bins = np.flatnonzero(weights)
        filters.append((bins, weights[bins, np.newaxis].astype(np.float32)))
    return filters
