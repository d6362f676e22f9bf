"""Which models we offer, what a model's name means, and where its file is."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import platformdirs

from familiar_engine.domain.errors import FamiliarError

# No part starts with a dot, so a name cannot lead out of the cache or the repository.
_HUB_NAME = re.compile(
    r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>(?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf))?",
    re.ASCII | re.IGNORECASE,
)
_LONGEST_HUB_NAME = 200


@dataclass(frozen=True)
class Offer:
    """A model to suggest. `memory_bytes` is what it takes once loaded, with a full context."""

    name: str
    title: str
    download_bytes: int
    memory_bytes: int


OFFERS: tuple[Offer, ...] = (
    Offer("HuggingFaceTB/SmolLM2-1.7B-Instruct", "SmolLM2 1.7B", 3_422_777_952, 3_600_000_000),
    Offer("HuggingFaceTB/SmolLM2-360M-Instruct", "SmolLM2 360M", 723_674_912, 800_000_000),
)


def is_file_name(name: str) -> bool:
    """Whether `name` is a path. `a/b/c.gguf` could be either, and is one if that file exists."""
    if name.startswith((".", "~", "/")) or "\\" in name or PureWindowsPath(name).drive:
        return True
    return name.lower().endswith(".gguf") and (name.count("/") < 2 or exists(Path(name)))


def model_file(name: str) -> Path | None:
    """The model's GGUF file, if it is on disk and ready to load."""
    try:
        path = expanded(name) if is_file_name(name) else cached_path(name)
    except FamiliarError:
        return None
    return path if exists(path) else None


def missing_file(name: str) -> FamiliarError:
    return FamiliarError(
        f"There is no model file at {expanded(name)}. Give the path of a GGUF file, "
        f"or a Hugging Face repository such as {OFFERS[0].name}."
    )


def is_repository_name(name: str) -> bool:
    match = _HUB_NAME.fullmatch(name)
    return match is not None and not match["file"] and len(name) <= _LONGEST_HUB_NAME


def split_hub_name(name: str) -> tuple[str, str | None]:
    """The repository, and the file in it if the name picks one."""
    match = _HUB_NAME.fullmatch(name)
    if match is None or len(name) > _LONGEST_HUB_NAME:
        raise FamiliarError(
            f"{name!r} does not name a model. Write owner/repository, "
            "owner/repository/file.gguf, or the path of a GGUF file."
        )
    return match["repository"], match["file"]


def cached_path(name: str) -> Path:
    """Where a model from Hugging Face is kept. A file appears there only once it is whole."""
    _, file = split_hub_name(name)
    return models_folder() / (name.replace("/", "--") + ("" if file else ".gguf"))


def models_folder() -> Path:
    cache = os.environ.get("FAMILIAR_CACHE") or platformdirs.user_cache_dir("familiar", False)
    return expanded(cache) / "models"


# Unlike pathlib, os.path does not raise on an unknown ~user or an unreadable folder.
def expanded(path: str) -> Path:
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def exists(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113
