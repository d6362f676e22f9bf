"""Stands in for the sounddevice module. Its clock is the test: `stream.tick()` is one block."""

import sys
from functools import partial
from types import SimpleNamespace

import numpy as np

from familiar_engine.platforms.microphone import sound_card


class PortAudioError(Exception):
    pass


class Defaults(dict):
    """Like sounddevice's pair: indexed by direction, and iterated by value."""

    def __iter__(self):
        return iter(self.values())


class SoundDeviceStandIn:
    PortAudioError = PortAudioError
    CallbackAbort = StopIteration

    def __init__(self):
        self.devices = []
        self.streams = {}
        self.default = SimpleNamespace(device=Defaults(input=-1, output=-1), hostapi=0)
        self.InputStream = partial(self._open, "input")
        self.OutputStream = partial(self._open, "output")

    def installed(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "sounddevice", self)
        monkeypatch.setattr(sound_card, "_CHECK_EVERY_S", 0.005)
        monkeypatch.setattr(sound_card, "_MOST_QUIET_CHECKS", float("inf"))
        return self

    def plug_in(self, name, direction, *, only=None, hostapi=0, is_busy=False):
        """`only` is the one rate and channel count that it takes. The first in is the default."""
        rate, channels = only or (44_100, 2)
        if self.default.device[direction] < 0:
            self.default.device[direction] = len(self.devices)
        self.devices.append(
            {"name": name, "index": len(self.devices), "hostapi": hostapi}
            | {"max_input_channels": 0, "max_output_channels": 0, "default_samplerate": rate}
            | {f"max_{direction}_channels": channels, "only": only, "is_busy": is_busy}
        )

    def query_devices(self):
        return self.devices

    def _open(self, direction, *, device, samplerate, channels, blocksize, callback, **_):
        found = self.devices[device]
        if found["is_busy"]:
            raise PortAudioError("Device unavailable")
        if found["only"] not in (None, (samplerate, channels)):
            raise PortAudioError("Invalid sample rate")
        self.streams[direction] = Stream(found["name"], samplerate, (blocksize, channels), callback)
        return self.streams[direction]


class Stream:
    def __init__(self, name, rate, shape, callback):
        self.name, self.rate, self.shape, self._callback = name, rate, shape, callback
        self.active = self.closed = False

    def start(self):
        self.active = True

    def close(self):
        self.active, self.closed = False, True

    def tick(self, heard=0):
        block = np.zeros(self.shape, np.int16)
        block.T[:] = heard
        try:
            self._callback(block, len(block), None, None)
        except SoundDeviceStandIn.CallbackAbort:
            self.active = False
        return block
