"""Turns Llama safetensors into a quantised GGUF file, holding one tensor in memory at a time."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Format
from numpy.typing import NDArray

from familiar_engine.providers.embedded.workers.llama import Llama, UnconvertibleError

# Four bits a weight ruin a small model, and a large one needs them to be fast enough on a CPU.
_LARGE_MODEL_WEIGHTS = 1_000_000_000
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_BLOCK_WEIGHTS = 32
_ROWS_AT_ONCE = 256
_VOCABULARY_TENSORS = ("token_embd.weight", "output.weight")


@dataclass(frozen=True)
class _Tensor:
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


def convert(
    model: Llama, sources: list[Path], target: Path, on_read: Callable[[int], None]
) -> None:
    """Writes `target`, reporting how many bytes of `sources` are done."""
    try:
        tensors = [tensor for source in sources for tensor in _list_tensors(source, model)]
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise UnconvertibleError("its weights are not valid safetensors") from error
    large = sum(math.prod(tensor.shape) for tensor in tensors) >= _LARGE_MODEL_WEIGHTS

    with closing(gguf.GGUFWriter(target, "llama")) as writer:
        model.write(writer)
        file_type = gguf.LlamaFileType.MOSTLY_Q4_0 if large else gguf.LlamaFileType.MOSTLY_Q8_0
        writer.add_file_type(file_type)
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        formats = [_choose_format(tensor, large) for tensor in tensors]
        for tensor, format_ in zip(tensors, formats, strict=True):
            shape = gguf.quant_shape_to_byte_shape(tensor.shape, format_)
            writer.add_tensor_info(tensor.name, shape, np.dtype("u1"), math.prod(shape), format_)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()

        done = 0
        for tensor, format_ in zip(tensors, formats, strict=True):
            writer.write_tensor_data(_quantise(tensor, format_, model))
            done += tensor.size
            on_read(done)


def _list_tensors(path: Path, model: Llama) -> Iterator[_Tensor]:
    file_size = path.stat().st_size
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        if header_size > file_size:
            raise ValueError("the header is longer than the file")
        header = json.loads(file.read(header_size))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.layers)
    for key, entry in header.items():
        # llama.cpp works out the rotary frequencies for itself.
        if key == "__metadata__" or key.endswith(".rotary_emb.inv_freq"):
            continue
        name = names.get_name(key, try_suffixes=(".weight",))
        if name is None or entry["dtype"] not in _STORED_AS:
            raise UnconvertibleError(f"it has an unfamiliar tensor, {key} ({entry['dtype']})")
        start, end = (8 + header_size + offset for offset in entry["data_offsets"])
        if end > file_size:
            raise ValueError("a tensor lies beyond the end of the file")
        yield _Tensor(name, tuple(entry["shape"]), entry["dtype"], path, start, end - start)


def _choose_format(tensor: _Tensor, large: bool) -> Format:
    if len(tensor.shape) == 1:
        return Format.F32
    if tensor.shape[-1] % _BLOCK_WEIGHTS:
        return Format.F16
    # Errors in the vocabulary's tensors go straight into the choice of word.
    return Format.Q4_0 if large and tensor.name not in _VOCABULARY_TENSORS else Format.Q8_0


def _quantise(tensor: _Tensor, format_: Format, model: Llama) -> NDArray[np.generic]:
    rows = tensor.read()
    if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
        # Transformers rotates a head's first half against its second; llama.cpp, adjacent pairs.
        halves = rows.reshape(-1, 2, model.head_width // 2, rows.shape[-1])
        rows = halves.swapaxes(1, 2).reshape(rows.shape)
    return np.concatenate(
        [
            gguf.quantize(_widen(rows[start : start + _ROWS_AT_ONCE], tensor.dtype), format_)
            for start in range(0, len(rows), _ROWS_AT_ONCE)
        ]
    )


def _widen(rows: NDArray[np.generic], dtype: str) -> NDArray[np.float32]:
    if dtype == "BF16":
        # NumPy has no such type, but it is the upper half of a float32.
        return (rows.astype(np.uint32) << 16).view(np.float32)
    return rows.astype(np.float32)
