"""Makes an 8-bit ONNX model of the safetensors of a sentence-transformers BERT encoder."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from familiar_engine.providers.embedded.workers.safetensors import (
    UnconvertibleError,
    list_tensors,
    widen,
)


def check_bert(config: dict[str, Any]) -> None:
    kind = config.get("model_type"), config.get("hidden_act")
    if kind != ("bert", "gelu") or config.get("position_embedding_type", "absolute") != "absolute":
        raise UnconvertibleError("it has no ONNX file, and is not a plain BERT model")


def convert_bert(
    config: dict[str, Any], source: Path, target: Path, on_read: Callable[[int], None]
) -> None:
    try:
        graph = _Bert(config, source, on_read).build()
    except (KeyError, ValueError) as error:
        raise UnconvertibleError(f"its weights are malformed ({error!r})") from error
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9), target
    )


class _Bert:
    """The graph takes one text, unpadded, and so needs no attention mask."""

    def __init__(
        self, config: dict[str, Any], source: Path, on_read: Callable[[int], None]
    ) -> None:
        self._config = config
        self._tensors = {each.name.removeprefix("bert."): each for each in list_tensors(source)}
        self._on_read = on_read
        self._bytes_read = 0
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> onnx.GraphProto:
        states = self._embeddings()
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{number}")
        ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
        output = helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "tokens", None])
        return helper.make_graph(self._nodes, "bert", [ids], [output], self._constants)

    def _embeddings(self) -> str:
        table, scales = _quantized(self._read("embeddings.word_embeddings.weight"), axis=1)
        rows = self._node("Cast", self._node("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        words = self._node("Mul", rows, self._node("Gather", scales, "input_ids"))
        places = self._read("embeddings.position_embeddings.weight")
        places += self._read("embeddings.token_type_embeddings.weight")[0]
        length = self._node("Shape", "input_ids", start=1)
        used = self._node("Slice", places, np.zeros(1, np.int64), length)
        return self._normalized(words, used, "embeddings")

    def _layer(self, states: str, name: str) -> str:
        heads, width = self._config["num_attention_heads"], self._config["hidden_size"]

        def by_head(part: str, order: list[int]) -> str:
            projected = self._linear(states, f"{name}.attention.self.{part}")
            split = self._node("Reshape", projected, np.array([0, 0, heads, -1], np.int64))
            return self._node("Transpose", split, perm=order)

        scores = self._node("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        scores = self._node("Mul", scores, np.array(1 / math.sqrt(width / heads), np.float32))
        mixed = self._node("MatMul", self._node("Softmax", scores), by_head("value", [0, 2, 1, 3]))
        mixed = self._node("Transpose", mixed, perm=[0, 2, 1, 3])
        mixed = self._node("Reshape", mixed, np.array([0, 0, width], np.int64))
        attended = self._linear(mixed, f"{name}.attention.output.dense")
        states = self._normalized(states, attended, f"{name}.attention.output")
        widened = self._node("Gelu", self._linear(states, f"{name}.intermediate.dense"))
        narrowed = self._linear(widened, f"{name}.output.dense")
        return self._normalized(states, narrowed, f"{name}.output")

    def _linear(self, states: str, name: str) -> str:
        weights, scales = _quantized(self._read(f"{name}.weight").T, axis=0)
        small, scale, zero = (f"{name}.{part}" for part in ("input", "scale", "zero"))
        self._nodes.append(
            helper.make_node("DynamicQuantizeLinear", [states], [small, scale, zero])
        )
        product = self._node("MatMulInteger", small, weights, zero)
        product = self._node("Cast", product, to=TensorProto.FLOAT)
        product = self._node("Mul", product, self._node("Mul", scale, scales[0]))
        return self._node("Add", product, self._read(f"{name}.bias")[0])

    def _normalized(self, first: str, second: str, name: str) -> str:
        gain, bias = (self._read(f"{name}.LayerNorm.{part}")[0] for part in ("weight", "bias"))
        total = self._node("Add", first, second)
        epsilon = self._config["layer_norm_eps"]
        return self._node("LayerNormalization", total, gain, bias, epsilon=epsilon)

    def _node(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values, name))
        return name

    def _read(self, name: str) -> NDArray[np.float32]:
        tensor = self._tensors[name]
        self._bytes_read += tensor.size
        self._on_read(self._bytes_read)
        return widen(tensor.read(), tensor.dtype)


def _quantized(
    weights: NDArray[np.float32], axis: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    # Seven bits: on processors without VNNI, sums of full bytes overflow.
    scales = np.maximum(np.abs(weights).max(axis=axis, keepdims=True), 1e-9) / np.float32(63)
    return (weights / scales).round().astype(np.int8), scales
