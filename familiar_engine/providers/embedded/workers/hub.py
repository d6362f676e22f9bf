"""Reads one Hugging Face repository.

`hf_hub_download` starts from nothing after an interruption, and each killed attempt leaves a
temporary file of its own. So we hand the library's HTTP download a file that we keep.
"""

import hashlib
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers, httpx  # type: ignore[attr-defined]

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.providers.embedded.download import HubUnreachableError

_LISTING_TIMEOUT_S = 30
_SHA256 = re.compile(r"[0-9a-f]{64}")

# With the library's 10 MB, progress on a slow line would stand still for many seconds.
constants.DOWNLOAD_CHUNK_SIZE = 64 * 1024


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    size: int
    etag: str

    @property
    def local_name(self) -> str:
        """Follows the content, so that two versions of a file are never joined."""
        return hashlib.sha256(f"{self.name} {self.etag}".encode()).hexdigest()[:16]


class Repository:
    """The repository at its newest commit, which stays fixed while we read."""

    def __init__(self, name: str) -> None:
        self.name = name
        with self._explaining_failures():
            listing = huggingface_hub.model_info(name, timeout=_LISTING_TIMEOUT_S)
        self._commit = listing.sha
        self.files = sorted(file.rfilename for file in listing.siblings or ())

    def read_text(self, file: str) -> str:
        content = io.BytesIO()
        with self._explaining_failures():
            http_get(self._url(file), content, headers=build_hf_headers())
        return content.getvalue().decode()

    def read_json(self, file: str) -> Any:
        return json.loads(self.read_text(file))

    def describe(self, file: str) -> RemoteFile:
        url = self._url(file)
        with self._explaining_failures():
            metadata = huggingface_hub.get_hf_file_metadata(url)
        if metadata.size is None or metadata.etag is None:
            raise FamiliarError(
                f"{constants.ENDPOINT} gave no size or version for {file}. "
                "Check HF_ENDPOINT and any proxy."
            )
        return RemoteFile(file, url, metadata.size, metadata.etag)

    def download(self, file: RemoteFile, path: Path, on_growth: Callable[[], None]) -> None:
        """Completes `path`, which may hold the start of the file already."""
        with _GrowingFile(path, on_growth) as partial, self._explaining_failures():
            if partial.tell() < file.size:
                http_get(
                    file.url,
                    partial,
                    resume_size=partial.tell(),
                    expected_size=file.size,
                    headers=build_hf_headers(),
                )
        if not _is_intact(file, path):
            path.unlink()
            raise FamiliarError(f"{file.name} of {self.name} arrived damaged. Download it again.")

    def _url(self, file: str) -> str:
        return huggingface_hub.hf_hub_url(self.name, file, revision=self._commit)

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except errors.GatedRepoError as error:
            raise FamiliarError(
                f"{self.name} is gated. Accept its terms at https://huggingface.co/{self.name} "
                "and set HF_TOKEN to your access token, or choose another model."
            ) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise FamiliarError(
                f"Hugging Face has no model named {self.name}. "
                "Check the spelling, or set HF_TOKEN if it is private."
            ) from error
        except errors.HfHubHTTPError as error:
            status = error.response.status_code
            if status == 429 or status >= 500:
                raise HubUnreachableError(
                    f"Hugging Face cannot serve {self.name} now (HTTP {status}). Try again later."
                ) from error
            raise FamiliarError(
                f"Hugging Face refused {self.name} (HTTP {status}). "
                "Check the name, HF_TOKEN and any proxy, or choose another model."
            ) from error
        except errors.OfflineModeIsEnabled as error:
            raise HubUnreachableError(
                f"{self.name} cannot be downloaded while HF_HUB_OFFLINE is set. Unset it."
            ) from error
        except httpx.TransportError as error:
            raise HubUnreachableError(
                f"Could not reach {constants.ENDPOINT} to download {self.name} ({error}). "
                "Check the connection and try again: it carries on where it stopped."
            ) from error


class _GrowingFile(io.BufferedWriter):
    def __init__(self, path: Path, on_growth: Callable[[], None]) -> None:
        super().__init__(io.FileIO(path, "a"))
        self._on_growth = on_growth

    def write(self, chunk: Any, /) -> int:
        written = super().write(chunk)
        self.flush()
        self._on_growth()
        return written


def _is_intact(file: RemoteFile, path: Path) -> bool:
    if path.stat().st_size != file.size:
        return False
    # The hub tags a large file with its SHA-256; a mirror may tag it with anything.
    if not _SHA256.fullmatch(file.etag):
        return True
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.etag
