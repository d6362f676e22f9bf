"""Reads safetensors files, one tensor at a time."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


class UnconvertibleError(Exception):
    """Says why, in a clause: "it has no chat template"."""


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    path: Path
    offset: int
    size: int

    def read(self) -> NDArray[np.generic]:
        values = np.fromfile(
            self.path, _STORED_AS[self.dtype], math.prod(self.shape), offset=self.offset
        )
        return values.reshape(-1, self.shape[-1])


def list_tensors(path: Path) -> Iterator[Tensor]:
    file_size = path.stat().st_size
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        if header_size > file_size:
            raise ValueError("the header is longer than the file")
        header = json.loads(file.read(header_size))

    for key, entry in header.items():
        # BERT's position_ids is a stored 0, 1, 2..., not a weight.
        if key == "__metadata__" or key.endswith(".position_ids"):
            continue
        if entry["dtype"] not in _STORED_AS:
            raise UnconvertibleError(f"it has an unfamiliar tensor, {key} ({entry['dtype']})")
        start, end = (8 + header_size + offset for offset in entry["data_offsets"])
        if end > file_size:
            raise ValueError("a tensor lies beyond the end of the file")
        yield Tensor(key, tuple(entry["shape"]), entry["dtype"], path, start, end - start)


def widen(rows: NDArray[np.generic], dtype: str) -> NDArray[np.float32]:
    if dtype == "BF16":
        # NumPy has no such type, but it is the upper half of a float32.
        return (rows.astype(np.uint32) << 16).view(np.float32)
    return rows.astype(np.float32)
