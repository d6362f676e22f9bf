"""What the providers saw, and when. `time.perf_counter` is one clock for every process."""

import time
from typing import NamedTuple


class Event(NamedTuple):
    at: float
    what: str
    detail: str = ""


class Timeline(list):
    def note(self, what, detail=""):
        self.append(Event(time.perf_counter(), what, detail))

    def since(self, at):
        return [event for event in self if event.at >= at]
