"""What is frozen to keep collections short is freed in the end."""

import subprocess
import sys

SCRIPT = """
import gc, weakref
from familiar_engine.domain.garbage import Sweeper
from familiar_engine.domain.interpreter import no_full_collection

class Knot:
    def __init__(self):
        self.itself = self

sweeper = Sweeper()
gc.callbacks.append(sweeper.after_collection)
for share, collections in ((0.01, 24), (0.5, 600)):
    knot = Knot()
    gc.collect()
    left, knot = weakref.ref(knot), None
    sweeper.sweep_if_due(share)
    for _ in range(collections):
        gc.collect()
    with no_full_collection():
        sweeper.sweep_if_due(share)
    print(bool(left()))
    sweeper.sweep_if_due(share)
    print(bool(left()))
"""


def test_old_garbage_waits_for_a_sweep_and_that_for_the_floor_to_be_free():
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["True", "False"] * 2
