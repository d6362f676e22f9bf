"""The worker that downloads an embedding model into a folder of its own."""

from pathlib import Path

from familiar_engine.providers.embedded.embedding_catalog import (
    ADVICE,
    POOLING,
    TOKENIZER,
    best_onnx,
)
from familiar_engine.providers.embedded.speech_catalog import ONNX_FILE, SOURCE_WEIGHTS
from familiar_engine.providers.embedded.workers.hub import Repository
from familiar_engine.providers.embedded.workers.parent import work
from familiar_engine.providers.embedded.workers.safetensors import UnconvertibleError
from familiar_engine.providers.embedded.workers.workshop import Workshop

_CONVERTED_SHARE = 0.5


def _build(workshop: Workshop) -> Path:
    repository = Repository(workshop.name)
    if ready := best_onnx(repository.files):
        folder = workshop.take(repository, {ready: ONNX_FILE, TOKENIZER: TOKENIZER})
    else:
        folder = _convert(workshop, repository)
    if POOLING in repository.files:
        (folder / POOLING).parent.mkdir()
        (folder / POOLING).write_text(repository.read_text(POOLING), "utf-8")
    return folder


def _convert(workshop: Workshop, repository: Repository) -> Path:
    # Only this path needs onnx, which is slow to load.
    from familiar_engine.providers.embedded.workers.convert_bert import check_bert, convert_bert

    for file in (SOURCE_WEIGHTS, TOKENIZER, "config.json"):
        if file not in repository.files:
            raise UnconvertibleError(f"it has no ONNX file and no {file}")
    check_bert(config := repository.read_json("config.json"))
    weights, tokenizer = workshop.download(
        repository, [SOURCE_WEIGHTS, TOKENIZER], _CONVERTED_SHARE
    )
    folder = workshop.empty_folder()
    with workshop.converting([weights]) as on_read:
        convert_bert(config, weights, folder / ONNX_FILE, on_read)
    tokenizer.rename(folder / TOKENIZER)
    return folder


if __name__ == "__main__":
    work(lambda parent: Workshop(parent).make(_build, ADVICE))
