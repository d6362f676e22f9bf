"""Turns Whisper safetensors into a CTranslate2 model with 8-bit weights."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray

from familiar_engine.providers.embedded.workers.safetensors import (
    UnconvertibleError,
    list_tensors,
    widen,
)

Json = dict[str, Any]
_MALFORMED = (KeyError, ValueError, TypeError, AttributeError)


class WhisperLayout:
    """What the small files say. Reading them first spares a download that would be of no use."""

    def __init__(self, read: Callable[[str], str], files: list[str]) -> None:
        for file in ("config.json", "tokenizer.json"):
            if file not in files:
                raise UnconvertibleError(f"it has no {file}")
        try:
            config = json.loads(read("config.json"))
            if config.get("model_type") != "whisper":
                raise UnconvertibleError("it is not a Whisper model")
            if "generation_config.json" in files:
                config |= json.loads(read("generation_config.json"))
            self.tokenizer = read("tokenizer.json")
            self.spec = _empty_spec(config, json.loads(self.tokenizer))
        except _MALFORMED as error:
            raise UnconvertibleError(f"its settings are malformed ({error!r})") from error


def convert_whisper(
    layout: WhisperLayout, source: Path, folder: Path, on_read: Callable[[int], None]
) -> None:
    """Fills `folder`, reporting how many bytes of `source` are done."""
    try:
        _Weights(source, on_read).fill(layout.spec)
        layout.spec.validate()
    except _MALFORMED as error:
        raise UnconvertibleError("its weights are not valid Whisper safetensors") from error
    layout.spec.optimize(quantization="int8")
    layout.spec.save(str(folder))
    (folder / "tokenizer.json").write_bytes(layout.tokenizer.encode())


def _empty_spec(config: Json, tokenizer: Json) -> Any:
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    numbers = tokenizer["model"]["vocab"] | {
        added["content"]: added["id"] for added in tokenizer["added_tokens"]
    }
    tokens = sorted(numbers, key=numbers.__getitem__)
    # Older tokenizers leave out the timestamps, which come last.
    tokens += [f"<|{step / 50:.2f}|>" for step in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens)
    spec.config.suppress_ids = config.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = config.get("begin_suppress_tokens") or []
    languages = range(numbers["<|startoftranscript|>"] + 1, numbers["<|translate|>"])
    spec.config.lang_ids = list(languages)
    return spec


class _Weights:
    def __init__(self, source: Path, on_read: Callable[[int], None]) -> None:
        self._tensors = {each.name.removeprefix("model."): each for each in list_tensors(source)}
        self._on_read = on_read
        self._done = 0

    def fill(self, spec: Any) -> None:
        self._set(spec.encoder.conv1, "encoder.conv1")
        self._set(spec.encoder.conv2, "encoder.conv2")
        for side, half in (("encoder", spec.encoder), ("decoder", spec.decoder)):
            half.position_encodings.encodings = self._read(f"{side}.embed_positions.weight")
            self._set_norm(half.layer_norm, f"{side}.layer_norm")
            for number, layer in enumerate(half.layer):
                name = f"{side}.layers.{number}"
                self._set_attention(layer.self_attention, f"{name}.self_attn", "qkv")
                if side == "decoder":
                    self._set_attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
                self._set_norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
                self._set(layer.ffn.linear_0, f"{name}.fc1")
                self._set(layer.ffn.linear_1, f"{name}.fc2")
        # Whisper reads and writes tokens with the same matrix.
        embeddings = self._read("decoder.embed_tokens.weight")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings

    def _set_attention(self, attention: Any, name: str, *fused: str) -> None:
        self._set_norm(attention.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(attention.linear, [*fused, ["out"]], strict=True):
            self._set(linear, *(f"{name}.{part}_proj" for part in parts))

    def _set(self, layer: Any, *names: str) -> None:
        """Stacks the named layers into one. Keys have no bias, so theirs is zero."""
        weights = [self._read(f"{name}.weight") for name in names]
        biases = [
            np.zeros(len(weight), np.float32)
            if name.endswith("k_proj")
            else self._read(f"{name}.bias")
            for name, weight in zip(names, weights, strict=True)
        ]
        layer.weight, layer.bias = np.concatenate(weights), np.concatenate(biases)

    def _set_norm(self, norm: Any, name: str) -> None:
        norm.gamma, norm.beta = self._read(f"{name}.weight"), self._read(f"{name}.bias")

    def _read(self, name: str) -> NDArray[np.float32]:
        tensor = self._tensors[name]
        self._done += tensor.size
        self._on_read(self._done)
        return widen(tensor.read(), tensor.dtype).reshape(tensor.shape)
