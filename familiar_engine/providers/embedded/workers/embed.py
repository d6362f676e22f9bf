"""The worker that embeds text. Queries have a thread of their own, so no backlog delays them."""

import base64
import json
import os
import queue
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from tokenizers import Tokenizer

from familiar_engine.providers.embedded.embedding_catalog import POOLING, TOKENIZER, onnx_in
from familiar_engine.providers.embedded.onnx_session import open_session
from familiar_engine.providers.embedded.workers.parent import Parent, work

_MOST_TOKENS = {"query": 64, "background": 192}


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._session = open_session(onnx_in(folder) or folder)
        self._inputs = [each.name for each in self._session.get_inputs()]
        pooling = json.loads((folder / POOLING).read_bytes()) if (folder / POOLING).exists() else {}
        self._first_token_stands_for_all = pooling.get("pooling_mode_cls_token", False)

    def encode(self, text: str, most_tokens: int) -> bytes:
        """One text at a time: in a batch, a quantized model lets each affect the others."""
        tokens = self._tokenizer.encode(text).ids
        if len(tokens) > most_tokens:
            tokens = [*tokens[: most_tokens - 1], tokens[-1]]
        ids = np.array([tokens], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        feed = {name: known.get(name, np.zeros_like(ids)) for name in self._inputs}
        states = np.atleast_2d(self._session.run(None, feed)[0][0])
        vector = states[0] if self._first_token_stands_for_all else states.mean(axis=0)
        scaled = vector * (127 / max(np.abs(vector).max(), 1e-9))
        return bytes(scaled.round().astype(np.int8))


def embed(parent: Parent) -> NoReturn:
    encoder = Encoder(Path(parent.request["path"]))
    encoder.encode("A model of the wrong kind fails here.", _MOST_TOKENS["query"])
    lanes = {lane: queue.SimpleQueue[dict[str, Any]]() for lane in _MOST_TOKENS}

    def serve(lane: str) -> NoReturn:
        if lane == "background" and sys.platform == "linux":
            os.nice(15)  # On Linux this lowers only the calling thread.
        try:
            while True:
                job = lanes[lane].get()
                texts = json.loads(job["texts"])
                vectors = [encoder.encode(text, _MOST_TOKENS[lane]) for text in texts]
                joined = b" ".join(map(base64.b64encode, vectors))
                parent.send(job=job["job"], vectors=joined.decode(), ended=True)
        finally:
            # With no traceback, which might quote what was said.
            os._exit(1)

    def take(message: dict[str, Any]) -> None:
        if "job" in message:  # A job is too short to be worth calling off.
            lanes[message["lane"]].put(message)

    parent.on_message = take
    threading.Thread(target=serve, args=["background"], daemon=True).start()
    parent.send(ready=True)
    serve("query")


if __name__ == "__main__":
    work(embed)
