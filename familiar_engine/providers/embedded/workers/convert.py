"""Turns Llama safetensors into a quantised GGUF file, holding one tensor in memory at a time."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Format
from numpy.typing import NDArray

from familiar_engine.providers.embedded.workers.llama import Llama
from familiar_engine.providers.embedded.workers.safetensors import (
    Tensor,
    UnconvertibleError,
    list_tensors,
    widen,
)

# Four bits a weight ruin a small model, and a large one needs them to be fast enough on a CPU.
_LARGE_MODEL_WEIGHTS = 1_000_000_000
_BLOCK_WEIGHTS = 32
_ROWS_AT_ONCE = 256
_VOCABULARY_TENSORS = ("token_embd.weight", "output.weight")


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


def _list_tensors(path: Path, model: Llama) -> Iterator[Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.layers)
    for tensor in list_tensors(path):
        # llama.cpp works out the rotary frequencies for itself.
        if tensor.name.endswith(".rotary_emb.inv_freq"):
            continue
        name = names.get_name(tensor.name, try_suffixes=(".weight",))
        if name is None:
            raise UnconvertibleError(f"it has an unfamiliar tensor, {tensor.name}")
        yield replace(tensor, name=name)


def _choose_format(tensor: Tensor, large: bool) -> Format:
    if len(tensor.shape) == 1:
        return Format.F32
    if tensor.shape[-1] % _BLOCK_WEIGHTS:
        return Format.F16
    # Errors in the vocabulary's tensors go straight into the choice of word.
    return Format.Q4_0 if large and tensor.name not in _VOCABULARY_TENSORS else Format.Q8_0


def _quantise(tensor: Tensor, format_: Format, model: Llama) -> NDArray[np.generic]:
    rows = tensor.read()
    if tensor.name.endswith(("attn_q.weight", "attn_k.weight")):
        # Transformers rotates a head's first half against its second; llama.cpp, adjacent pairs.
        halves = rows.reshape(-1, 2, model.head_width // 2, rows.shape[-1])
        rows = halves.swapaxes(1, 2).reshape(rows.shape)
    return np.concatenate(
        [
            gguf.quantize(widen(rows[start : start + _ROWS_AT_ONCE], tensor.dtype), format_)
            for start in range(0, len(rows), _ROWS_AT_ONCE)
        ]
    )
