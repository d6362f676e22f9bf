"""Keeps Python's garbage collections short: each stops every thread for as long as it takes.

What survives a full collection is frozen, so that the next looks only at what is new. Some of
that becomes garbage later, and is swept up once the process has nothing to do.
"""

import gc
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from familiar_engine.domain.interpreter import are_full_collections_held

# Imports make many objects and little garbage.
_OBJECTS_WHILE_STARTING = 100_000
# One frame of the panel makes thousands of objects. At Python's 700 they outlive several
# collections, which then take as long as painting. Much more, and one would delay a frame of audio.
# At Python's third threshold of 10, a full collection finds enough to stall the loop for 70 ms.
_THRESHOLDS = 4000, 2, 2
_FREEZES_BEFORE_A_SWEEP = 24
_MOST_FREEZES = 600  # For a process that is never idle.
_IDLE_FOR_S = 30
_IDLE_SHARE_OF_A_CORE = 0.02


class Sweeper:
    def __init__(self) -> None:
        self._freezes = 0

    def after_collection(self, phase: str, about: dict[str, int]) -> None:
        if phase == "stop" and about["generation"] == 2:
            gc.freeze()
            self._freezes += 1

    def sweep_if_due(self, share_of_a_core: float) -> None:
        is_idle = share_of_a_core < _IDLE_SHARE_OF_A_CORE
        due_at = _FREEZES_BEFORE_A_SWEEP if is_idle else _MOST_FREEZES
        if self._freezes >= due_at and not are_full_collections_held():
            gc.unfreeze()
            gc.collect()
            self._freezes = 0

    def run(self) -> None:
        while True:
            before_s = time.process_time()
            time.sleep(_IDLE_FOR_S)
            self.sweep_if_due((time.process_time() - before_s) / _IDLE_FOR_S)


def keep_collections_short() -> None:
    """For the rest of the process."""
    gc.set_threshold(_OBJECTS_WHILE_STARTING)
    sweeper = Sweeper()
    gc.callbacks.append(sweeper.after_collection)
    threading.Thread(target=sweeper.run, name="sweeper", daemon=True).start()


@contextmanager
def last_heavy_import() -> Iterator[None]:
    """Its objects are never collected, and with it the start is over."""
    gc.disable()
    try:
        yield
        gc.freeze()
        gc.set_threshold(*_THRESHOLDS)
    finally:
        gc.enable()
