"""Edits, deletions and being forgotten: taking words back from everywhere that they reached."""

from familiar_engine.memory.erasure.erased import Erased, Erasing
from familiar_engine.memory.erasure.erasure import Erasure, RepliesPaused

__all__ = ["Erased", "Erasing", "Erasure", "RepliesPaused"]
