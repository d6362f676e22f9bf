"""The real `familiar` command, with the benchmark's card in place of the sounddevice module."""

import os
import runpy
import sys
import threading
import time

from familiar_engine.engine import Engine
from tests.benchmarks.latency.card import MICROPHONE_RATE, Card
from tests.standins.sound_card import SoundDeviceStandIn


class Devices(SoundDeviceStandIn):
    def __init__(self, card):
        super().__init__()
        self._card = card
        self.plug_in("Microphone", "input", only=(MICROPHONE_RATE, 1))
        self.plug_in("Speakers", "output")

    def _open(self, direction, **options):
        stream = super()._open(direction, **options)
        if direction == "input":
            self._card.capture = stream.tick
        else:
            self._card.play = lambda: (stream.rate, stream.tick().tobytes())
        return stream


def report_meters(engine, card):
    """Tells when the call has begun, and then what the Voice pane shows for each turn."""
    while not (engine.calls.line and engine.calls.line.started.is_set()):
        time.sleep(0.2)
    card.tell("ready")
    told = None
    while True:
        time.sleep(0.2)
        if (turns := engine.calls.meters.turns) and turns[-1] is not told:
            told = turns[-1]
            card.tell("meter", time.perf_counter(), told.stages_ms)


def main():
    card, build = Card(), Engine.__init__

    def build_and_watch(engine, *arguments, **options):
        build(engine, *arguments, **options)
        threading.Thread(target=report_meters, args=(engine, card), daemon=True).start()

    Engine.__init__ = build_and_watch
    if not os.environ.get("BENCHMARK_ON_DISCORD"):
        sys.modules["sounddevice"] = Devices(card)
        card.start()
    runpy.run_module("tests.standins.familiar_on_loopback")


if __name__ == "__main__":
    main()
