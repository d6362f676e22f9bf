"""Edits, deletions and being forgotten: taking words back from everywhere that they reached."""

from familiar_engine.memory.erasure.erased import Erased
from familiar_engine.memory.erasure.erasure import Erasure

__all__ = ["Erased", "Erasure"]
