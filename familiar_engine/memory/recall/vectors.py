"""Vectors as they are stored, and as they are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def unit_rows(vectors: Sequence[bytes | None], width: int) -> Floats:
    """A missing vector gives a row of zeros."""
    packed = b"".join(each if each and len(each) == width else bytes(width) for each in vectors)
    rows = np.frombuffer(packed, np.int8).reshape(len(vectors), width).astype(np.float32)
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None]
    return rows


@dataclass(frozen=True, slots=True)
class Sense:
    """What a query means to one model."""

    model: str
    vector: Floats
    # How alike this model finds texts that have nothing to do with each other.
    unrelated: float

    @property
    def width(self) -> int:
        return len(self.vector)

    def likeness(self, rows: Floats) -> Floats:
        """From 0, for unrelated or missing, to 1."""
        # Not `@`: the threads of a BLAS library spin for long after so small a product.
        cosines = np.einsum("ij,j->i", rows, self.vector)
        likeness: Floats = np.maximum((cosines - self.unrelated) / (1 - self.unrelated), 0)
        return likeness
