"""Brings a model from Hugging Face into the cache."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded import catalog
from familiar_engine.providers.embedded.child import Child, ChildExitedError, inherited_environment
from familiar_engine.providers.embedded.speech_catalog import SpeechModel

_HUB_VARIABLES = ("HF_*", "XDG_CACHE_HOME", "*_PROXY", "SSL_CERT_*", "*_CA_BUNDLE")


@dataclass(frozen=True)
class Progress:
    """Bytes of the model's weights. Each stage counts up to the same total."""

    stage: Literal["downloading", "converting"]
    done: int
    total: int


class HubUnreachableError(FamiliarError):
    """Hugging Face did not answer; the same download may work later."""


async def download(name: str, on_progress: Callable[[Progress], None]) -> Path:
    """The model's GGUF file, downloaded and converted unless it is already on disk.

    It may be cancelled at any point, and the next call carries on from the last byte. While
    another process is downloading the same model, it waits for that one.
    """
    if ready := catalog.model_file(name):
        return ready
    if catalog.is_file_name(name):
        raise catalog.missing_file(name)

    target = catalog.cached_path(name)
    await _fetch("fetch", on_progress, name=name, target=str(target))
    return target


async def download_speech(model: SpeechModel, on_progress: Callable[[Progress], None]) -> Path:
    """The model's `path`, with the same promises as `download`."""
    if ready := model.path:
        return ready
    target = model.cache_folder()
    await _fetch("fetch_speech", on_progress, name=model.name, kind=model.kind, target=str(target))
    if ready := model.path:
        return ready
    raise FamiliarError(f"Part of {model.title} is missing. Delete {target} and download it again.")


async def download_embedder(
    name: str, target: Path, on_progress: Callable[[Progress], None]
) -> None:
    """With the same promises as `download`."""
    await _fetch("fetch_embedder", on_progress, name=name, target=str(target))


async def _fetch(worker: str, on_progress: Callable[[Progress], None], **request: str) -> None:
    environment = inherited_environment(*_HUB_VARIABLES) | {
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        # Only plain HTTP can resume into a file of ours.
        "HF_HUB_DISABLE_XET": "1",
        # Converting multiplies no matrices, and the idle threads would spin.
        "OPENBLAS_NUM_THREADS": "1",
    }
    child = await Child.start(worker, request, environment)
    try:
        while "stage" in (message := await child.receive()):
            on_progress(Progress(**message))
    except ChildExitedError as error:
        raise FamiliarError(
            f"The download of {request['name']} stopped unexpectedly ({error}). "
            "Try again: it carries on where it stopped."
        ) from error
    finally:
        await child.stop()
    if "unreachable" in message:
        raise HubUnreachableError(message["unreachable"])
