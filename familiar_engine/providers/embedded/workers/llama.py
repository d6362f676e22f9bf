"""The models that we can convert, and what a GGUF file must say about one.

A wrong guess here loads without complaint and talks nonsense, so anything unfamiliar is refused.
"""

from dataclasses import dataclass
from typing import Any, Self

import gguf

from familiar_engine.providers.embedded.workers.safetensors import UnconvertibleError

Json = dict[str, Any]


@dataclass(frozen=True)
class Vocabulary:
    tokens: list[str]
    kinds: list[gguf.TokenType]
    merges: list[str]
    bos: int
    eos: int

    @classmethod
    def describe(cls, tokenizer: Json, settings: Json, size: int) -> Self:
        if not _is_smollm_tokenizer(tokenizer):
            raise UnconvertibleError("its tokenizer is not the kind that SmolLM uses")
        tokens = [f"[PAD{number}]" for number in range(size)]
        kinds = [gguf.TokenType.UNUSED] * size
        entries = [
            (number, text, gguf.TokenType.NORMAL)
            for text, number in tokenizer["model"]["vocab"].items()
        ]
        for added in tokenizer.get("added_tokens", ()):
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            entries.append((added["id"], added["content"], kind))
        for number, text, kind in entries:
            if not 0 <= number < size:
                raise UnconvertibleError("its tokenizer has more tokens than its weights")
            tokens[number], kinds[number] = text, kind

        merges = [
            merge if isinstance(merge, str) else " ".join(merge)
            for merge in tokenizer["model"]["merges"]
        ]
        eos = _token_text(settings["eos_token"])
        bos = _token_text(settings.get("bos_token") or eos)
        return cls(tokens, kinds, merges, tokens.index(bos), tokens.index(eos))

    def write(self, writer: gguf.GGUFWriter) -> None:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        writer.add_token_list(self.tokens)
        writer.add_token_types(self.kinds)
        writer.add_token_merges(self.merges)
        writer.add_bos_token_id(self.bos)
        writer.add_eos_token_id(self.eos)
        writer.add_add_bos_token(False)


@dataclass(frozen=True)
class Llama:
    layers: int
    width: int
    feed_forward_width: int
    heads: int
    key_value_heads: int
    head_width: int
    context_tokens: int
    norm_epsilon: float
    rope_theta: float
    vocabulary: Vocabulary
    chat_template: str

    @classmethod
    def describe(cls, config: Json, tokenizer: Json, settings: Json, template: str | None) -> Self:
        _check_architecture(config)
        vocabulary = Vocabulary.describe(tokenizer, settings, config["vocab_size"])
        template = template or settings.get("chat_template")
        if not isinstance(template, str):
            raise UnconvertibleError("it has no chat template, so it is not a chat model")
        heads = config["num_attention_heads"]
        return cls(
            layers=config["num_hidden_layers"],
            width=config["hidden_size"],
            feed_forward_width=config["intermediate_size"],
            heads=heads,
            key_value_heads=config.get("num_key_value_heads") or heads,
            head_width=config.get("head_dim") or config["hidden_size"] // heads,
            context_tokens=config["max_position_embeddings"],
            norm_epsilon=config["rms_norm_eps"],
            rope_theta=_rope(config).get("rope_theta") or config.get("rope_theta", 10_000),
            vocabulary=vocabulary,
            chat_template=template,
        )

    def write(self, writer: gguf.GGUFWriter) -> None:
        writer.add_block_count(self.layers)
        writer.add_embedding_length(self.width)
        writer.add_feed_forward_length(self.feed_forward_width)
        writer.add_head_count(self.heads)
        writer.add_head_count_kv(self.key_value_heads)
        writer.add_key_length(self.head_width)
        writer.add_value_length(self.head_width)
        writer.add_rope_dimension_count(self.head_width)
        writer.add_rope_freq_base(float(self.rope_theta))
        writer.add_context_length(self.context_tokens)
        writer.add_layer_norm_rms_eps(self.norm_epsilon)
        writer.add_vocab_size(len(self.vocabulary.tokens))
        writer.add_chat_template(self.chat_template)
        self.vocabulary.write(writer)


def _check_architecture(config: Json) -> None:
    architecture = ", ".join(config.get("architectures") or ["unknown"])
    if architecture != "LlamaForCausalLM":
        raise UnconvertibleError(f"its architecture is {architecture}, not Llama")
    rope = _rope(config)
    variations = {
        "scaled positions": rope.get("rope_type", rope.get("type", "default")) != "default",
        "interleaved positions": config.get("rope_interleaved"),
        "biases": config.get("attention_bias") or config.get("mlp_bias"),
        "an activation other than SiLU": config.get("hidden_act", "silu") != "silu",
        "weights that are already quantised": config.get("quantization_config"),
    }
    for variation, present in variations.items():
        if present:
            raise UnconvertibleError(f"it uses {variation}")


def _rope(config: Json) -> Json:
    return config.get("rope_scaling") or config.get("rope_parameters") or {}


def _is_smollm_tokenizer(tokenizer: Json) -> bool:
    """Byte-level BPE that splits off single digits, and neither rewrites text nor adds tokens."""
    match tokenizer:
        case {
            "model": {"type": "BPE"} as model,
            "normalizer": None,
            "pre_tokenizer": {
                "pretokenizers": [
                    {"type": "Digits", "individual_digits": True},
                    {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
                ]
            },
            "post_processor": None | {"type": "ByteLevel"} | {"single": [{"Sequence": _}]},
        }:
            return not model.get("ignore_merges")
    return False


def _token_text(token: str | Json) -> str:
    return token if isinstance(token, str) else str(token["content"])
