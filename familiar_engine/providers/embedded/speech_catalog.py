"""What a speech model's name means, and where its files are."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded import catalog

VOICES_REPOSITORY = "rhasspy/piper-voices"
ONNX_FILE = "model.onnx"
READY_WEIGHTS = "model.bin"
SOURCE_WEIGHTS = "model.safetensors"

_PIPER_NAME = re.compile(
    r"(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})-(?P<speaker>\w{1,60})"
    r"-(?P<quality>x_low|low|medium|high)"
)
_DOWNLOAD_BYTES = {
    "openai/whisper-tiny": 151_061_672,
    "openai/whisper-base": 290_403_936,
    "en_US-ljspeech-medium": 63_531_379,
    "en_US-john-medium": 63_531_379,
    "en_GB-cori-high": 114_219_352,
    "pipecat-ai/smart-turn-v3": 8_679_182,
}
_WHAT_TO_WRITE = {
    "recogniser": "a Hugging Face repository such as openai/whisper-base, or a Whisper folder",
    "voice": "a Piper name such as en_US-ljspeech-medium, or the path of an .onnx file",
    "turn": "a Hugging Face repository, or the path of an .onnx file",
}


@dataclass(frozen=True)
class SpeechModel:
    kind: Literal["recogniser", "voice", "turn"]
    name: str

    @property
    def path(self) -> Path | None:
        """A recogniser's folder, or another model's ONNX file, if it is ready to load."""
        if (own := self.own_path) and self._is_ready(own):
            return own
        try:
            folder = self.cache_folder()
        except FamiliarError:
            return None
        cached = folder if self.kind == "recogniser" else folder / ONNX_FILE
        return cached if self._is_ready(cached) else None

    @property
    def title(self) -> str:
        short = (self.own_path or Path(self.name)).name.removesuffix(".onnx")
        if self.kind == "turn":
            return "Smart Turn"
        if self.kind == "recogniser":
            return re.sub("^(faster-)?whisper-", "Whisper ", short)
        return f"Piper voice {short}"

    @property
    def download_bytes(self) -> int | None:
        """The size of its weights, for the models that we know."""
        return _DOWNLOAD_BYTES.get(self.name)

    @property
    def own_path(self) -> Path | None:
        """Where the name points, if it is a path. `a/b` is one if that folder holds weights."""
        path = catalog.expanded(self.name)
        if self.kind != "recogniser":
            is_path = self.name.lower().endswith(".onnx")
        else:
            is_path = any(catalog.exists(path / file) for file in (READY_WEIGHTS, SOURCE_WEIGHTS))
        return path if is_path or catalog.is_file_name(self.name) else None

    def cache_folder(self) -> Path:
        """Where it is kept once fetched. Raises if the name leads to nothing to fetch."""
        own = self.own_path
        if own is None:
            self.hub_source()
            return catalog.models_folder() / f"{self.kind}--{self.name.replace('/', '--')}"
        if self.kind == "recogniser" and catalog.exists(weights := own / SOURCE_WEIGHTS):
            version = hashlib.sha256(os.fsencode(f"{own} {weights.stat().st_mtime_ns}"))
            return catalog.models_folder() / f"{self.kind}--{version.hexdigest()[:16]}"
        raise FamiliarError(f"There is no model at {own}. Give {_WHAT_TO_WRITE[self.kind]}.")

    def hub_source(self) -> tuple[str, str | None]:
        """The repository, and a voice's file in it."""
        if self.kind == "voice":
            if match := _PIPER_NAME.fullmatch(self.name):
                folder = "{language}/{locale}/{speaker}/{quality}".format_map(match.groupdict())
                return VOICES_REPOSITORY, f"{folder}/{self.name}.onnx"
        elif catalog.is_repository_name(self.name):
            return self.name, None
        raise FamiliarError(
            f"{self.name!r} does not name a speech model. Write {_WHAT_TO_WRITE[self.kind]}."
        )

    def require_path(self) -> Path:
        """`path`, or an error that says why there is none."""
        if path := self.path:
            return path
        self.cache_folder()
        raise FamiliarError(f"{self.title} is not on this machine yet. Download it first.")

    def _is_ready(self, path: Path) -> bool:
        return catalog.exists(path / READY_WEIGHTS if self.kind == "recogniser" else path)


SMART_TURN = SpeechModel("turn", "pipecat-ai/smart-turn-v3")
