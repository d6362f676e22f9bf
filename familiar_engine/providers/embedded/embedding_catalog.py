"""What an embedding model's name means, and where its files are."""

from collections.abc import Collection
from pathlib import Path

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded import catalog

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
# Best first for a CPU.
ONNX_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
ADVICE = "Set memory.embedding_model to one such as Xenova/all-MiniLM-L6-v2."


def best_onnx(files: Collection[str]) -> str | None:
    return next((file for file in ONNX_FILES if file in files), None)


def onnx_in(folder: Path) -> Path | None:
    return next(filter(catalog.exists, (folder / file for file in ONNX_FILES)), None)


def embedder_folder(name: str) -> Path:
    """The operator's own folder, or else where the model is kept once it has been fetched."""
    own = catalog.expanded(name)
    if onnx_in(own) and catalog.exists(own / TOKENIZER):
        return own
    if catalog.is_repository_name(name):
        return catalog.models_folder() / f"embedder--{name.replace('/', '--')}"
    raise FamiliarError(
        f"{name} is neither a Hugging Face repository nor a folder with model.onnx and "
        f"{TOKENIZER}. {ADVICE}"
    )
