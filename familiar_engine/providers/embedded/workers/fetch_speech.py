"""The worker that downloads a speech model into a folder of its own."""

import re
from pathlib import Path
from typing import Any

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.speech_catalog import (
    ONNX_FILE,
    READY_WEIGHTS,
    SOURCE_WEIGHTS,
    SpeechModel,
)
from familiar_engine.providers.embedded.workers.hub import Repository
from familiar_engine.providers.embedded.workers.parent import Parent, work
from familiar_engine.providers.embedded.workers.safetensors import UnconvertibleError
from familiar_engine.providers.embedded.workers.workshop import Workshop

_ADVICE = {
    "recogniser": "Choose a Whisper model such as openai/whisper-base, or a CTranslate2 one.",
    "voice": "The voices are listed at https://huggingface.co/rhasspy/piper-voices.",
    "turn": "Choose a Smart Turn v3 repository.",
}
_VOCABULARIES = ("vocabulary.json", "vocabulary.txt")
# Eight bits for each 16 or 32 of the source, and a few tensors left whole.
_CONVERTED_SHARE = 0.6
_CPU_TURN_MODEL = re.compile(r"smart-turn-v3\.(\d+)(-cpu)?\.onnx")


def fetch_speech(parent: Parent) -> None:
    kind: Any = parent.request["kind"]
    model = SpeechModel(kind, parent.request["name"])
    build = {"recogniser": _recogniser, "voice": _voice, "turn": _turn}[kind]
    Workshop(parent).make(lambda workshop: build(workshop, model), _ADVICE[kind])


def _recogniser(workshop: Workshop, model: SpeechModel) -> Path:
    # Only this kind needs CTranslate2, which is slow to load.
    from familiar_engine.providers.embedded.workers import convert_whisper as conversion

    if own := model.own_path:
        files = [path.name for path in own.iterdir()]
        layout = conversion.WhisperLayout(lambda file: (own / file).read_text("utf-8"), files)
        source = own / SOURCE_WEIGHTS
    else:
        repository = Repository(model.name)
        if READY_WEIGHTS in repository.files:
            vocabulary = next(
                filter(repository.files.__contains__, _VOCABULARIES), _VOCABULARIES[0]
            )
            wanted = (READY_WEIGHTS, "config.json", "tokenizer.json", vocabulary)
            return workshop.take(repository, {file: file for file in wanted})
        if SOURCE_WEIGHTS not in repository.files:
            raise UnconvertibleError(f"it has neither {SOURCE_WEIGHTS} nor {READY_WEIGHTS}")
        layout = conversion.WhisperLayout(repository.read_text, repository.files)
        (source,) = workshop.download(repository, [SOURCE_WEIGHTS], _CONVERTED_SHARE)

    folder = workshop.empty_folder()
    with workshop.converting([source]) as on_read:
        conversion.convert_whisper(layout, source, folder, on_read)
    return folder


def _voice(workshop: Workshop, model: SpeechModel) -> Path:
    name, file = model.hub_source()
    repository = Repository(name)
    if file is None or file not in repository.files:
        raise FamiliarError(f"Piper has no voice named {model.name}. {_ADVICE['voice']}")
    return workshop.take(repository, {file: ONNX_FILE, f"{file}.json": f"{ONNX_FILE}.json"})


def _turn(workshop: Workshop, model: SpeechModel) -> Path:
    repository = Repository(model.name)
    matches = filter(None, map(_CPU_TURN_MODEL.fullmatch, repository.files))
    newest = max(matches, key=lambda match: int(match[1]), default=None)
    if newest is None:
        raise UnconvertibleError("it has no Smart Turn v3 model for a CPU")
    return workshop.take(repository, {newest[0]: ONNX_FILE})


if __name__ == "__main__":
    work(fetch_speech)
