"""Hugging Face on the loopback interface: point HF_ENDPOINT at `url`, and FAMILIAR_CACHE away.

    async with Hub() as hub:
        hub.hold()
        ...  # start a download of any name
        await hub.held.wait()  # half of the weights have been sent
        hub.release()

Its default model converts and loads, but its weights are random, so it only babbles.
"""

import asyncio
import functools
import hashlib
import json
from dataclasses import dataclass

import gguf
import numpy as np
from aiohttp import web

from tests.standins.server import LoopbackServer

COMMIT = "c0ffee" + "0" * 34
CONTEXT_TOKENS = 4096
_WIDTH, _FEED_FORWARD, _VOCABULARY = 256, 512, 288
_WEIGHT_SUFFIXES = (".safetensors", ".gguf", ".onnx", ".bin")


def safetensors(tensors):
    """Packs float32 arrays as BF16."""
    header, body = {}, b""
    for name, values in tensors.items():
        packed = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(body), len(body) + len(packed)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        body += packed
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + body


@functools.cache
def tiny_tensors():
    shapes = {
        "model.embed_tokens": (_VOCABULARY, _WIDTH),
        "model.norm": (_WIDTH,),
        "model.layers.0.input_layernorm": (_WIDTH,),
        "model.layers.0.post_attention_layernorm": (_WIDTH,),
        **{f"model.layers.0.self_attn.{part}_proj": (_WIDTH, _WIDTH) for part in "qkvo"},
        "model.layers.0.mlp.gate_proj": (_FEED_FORWARD, _WIDTH),
        "model.layers.0.mlp.up_proj": (_FEED_FORWARD, _WIDTH),
        "model.layers.0.mlp.down_proj": (_WIDTH, _FEED_FORWARD),
    }
    random = np.random.default_rng(0)
    return {
        f"{name}.weight": random.standard_normal(shape, np.float32) / 16
        for name, shape in shapes.items()
    }


def tiny_repository(*, config=None, tokenizer=None):
    """The files of a 1.5 MB Llama. The arguments replace keys in those two JSON files."""
    letters = [*gguf.vocab.bytes_to_unicode().values(), "hi"]
    specials = ["<|im_start|>", "<|im_end|>"]
    documents = {
        "config.json": {
            "architectures": ["LlamaForCausalLM"],
            "hidden_size": _WIDTH,
            "intermediate_size": _FEED_FORWARD,
            "max_position_embeddings": CONTEXT_TOKENS,
            "num_attention_heads": 4,
            "num_hidden_layers": 1,
            "rms_norm_eps": 1e-5,
            "vocab_size": _VOCABULARY,
            **(config or {}),
        },
        "tokenizer.json": {
            "model": {
                "type": "BPE",
                "vocab": {text: number for number, text in enumerate(specials + letters)},
                "merges": [["h", "i"]],
            },
            "added_tokens": [
                {"id": number, "content": text, "special": True}
                for number, text in enumerate(specials)
            ],
            "normalizer": None,
            "pre_tokenizer": {
                "type": "Sequence",
                "pretokenizers": [
                    {"type": "Digits", "individual_digits": True},
                    {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
                ],
            },
            "post_processor": None,
            **(tokenizer or {}),
        },
        "tokenizer_config.json": {
            "bos_token": specials[0],
            "eos_token": specials[1],
            "chat_template": (
                "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n"
                "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
            ),
        },
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return files | {"model.safetensors": safetensors(tiny_tensors())}


def tiny_whisper():
    """The files of a 0.2 MB Whisper, which converts and loads but understands nothing."""
    width = 16
    letters = list(gguf.vocab.bytes_to_unicode().values())
    controls = (
        *("endoftext", "startoftranscript", "en", "translate", "transcribe", "startoflm"),
        *("startofprev", "nocaptions", "notimestamps"),
    )
    vocabulary_size = len(letters) + len(controls) + 10
    layers = {
        "encoder.conv1": (width, 80, 3),
        "encoder.conv2": (width, width, 3),
        "encoder.layer_norm": (width,),
        "decoder.layer_norm": (width,),
    }
    for attention in (
        "encoder.layers.0.self_attn",
        "decoder.layers.0.self_attn",
        "decoder.layers.0.encoder_attn",
    ):
        layers[f"{attention}_layer_norm"] = (width,)
        layers |= {f"{attention}.{part}_proj": (width, width) for part in ("q", "k", "v", "out")}
    for side in ("encoder", "decoder"):
        layers[f"{side}.layers.0.final_layer_norm"] = (width,)
        layers |= {f"{side}.layers.0.{part}": (width, width) for part in ("fc1", "fc2")}
    shapes = {
        "encoder.embed_positions.weight": (1500, width),
        "decoder.embed_positions.weight": (448, width),
        "decoder.embed_tokens.weight": (vocabulary_size, width),
        **{f"{name}.weight": shape for name, shape in layers.items()},
        **{f"{name}.bias": shape[:1] for name, shape in layers.items() if "k_proj" not in name},
    }
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    documents = {
        "config.json": {
            "model_type": "whisper",
            "vocab_size": vocabulary_size,
            "encoder_layers": 1,
            "encoder_attention_heads": 2,
            "decoder_layers": 1,
            "decoder_attention_heads": 2,
        },
        "tokenizer.json": {
            "model": {
                "type": "BPE",
                "vocab": {text: number for number, text in enumerate(letters)},
                "merges": [],
            },
            "added_tokens": [
                {"id": number, "content": f"<|{name}|>", "special": True, **flags}
                for number, name in enumerate(controls, len(letters))
            ],
        },
    }
    random = np.random.default_rng(0)
    tensors = {
        f"model.{name}": random.standard_normal(shape, np.float32) for name, shape in shapes.items()
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return files | {"model.safetensors": safetensors(tensors)}


@dataclass
class Transfer:
    """A request for weights, from byte `start` on."""

    file: str
    start: int


class Hub(LoopbackServer):
    """Serves `repositories` (name to files), and the tiny model under every other name."""

    def __init__(self):
        self.repositories: dict[str, dict[str, bytes]] = {}
        self.unknown: set[str] = set()
        self.gated: set[str] = set()
        self.claimed_size: int | None = None
        self.garbles = False
        self.requests: list[str] = []
        self.transfers: list[Transfer] = []
        self.held = asyncio.Event()
        self._released = asyncio.Event()
        self._released.set()
        self._default = tiny_repository()

    def stand_in(self, monkeypatch):
        """Sends this test's downloads here."""
        monkeypatch.setenv("HF_ENDPOINT", self.url)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        # Plain HTTP needs no certificates, and each download would parse the whole bundle.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)

    def hold(self):
        """Makes transfers of weights stop halfway through the file, and set `held`."""
        self.held.clear()
        self._released.clear()

    def release(self):
        self._released.set()

    def application(self):
        app = web.Application()
        app.router.add_get("/api/models/{owner}/{name}", self._list)
        app.router.add_get("/{owner}/{name}/resolve/{revision}/{file:.+}", self._send)
        return app

    async def __aexit__(self, *_):
        self.release()
        await super().__aexit__()

    def _find(self, request):
        self.requests.append(request.path)
        name = "{owner}/{name}".format_map(request.match_info)
        if name in self.unknown:
            raise web.HTTPUnauthorized(headers={"X-Error-Code": "RepoNotFound"})
        return name, self.repositories.get(name, self._default)

    async def _list(self, request):
        name, files = self._find(request)
        siblings = [{"rfilename": file} for file in files]
        return web.json_response({"id": name, "sha": COMMIT, "siblings": siblings})

    async def _send(self, request):
        name, files = self._find(request)
        file = request.match_info["file"]
        # As on the real hub, a gated repository can be listed but not read.
        if name in self.gated:
            raise web.HTTPUnauthorized(headers={"X-Error-Code": "GatedRepo"})
        if file not in files:
            raise web.HTTPNotFound(headers={"X-Error-Code": "EntryNotFound"})

        content = files[file]
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if self.claimed_size:
            headers["X-Linked-Size"] = str(self.claimed_size)
        if request.method == "HEAD" or not file.endswith(_WEIGHT_SUFFIXES):
            return web.Response(body=content, headers=headers)
        if self.garbles:
            content = content[::-1]

        start = request.http_range.start or 0
        self.transfers.append(Transfer(file, start))
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        response = web.StreamResponse(status=206 if start else 200, headers=headers)
        response.content_length = len(content) - start
        await response.prepare(request)
        halfway = max(start, len(content) // 2)
        await response.write(content[start:halfway])
        if not self._released.is_set():
            self.held.set()
            await self._released.wait()
        await response.write(content[halfway:])
        return response
