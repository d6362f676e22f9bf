"""Errors whose message is written for the operator: what went wrong, and what to do."""

from pathlib import Path


class FamiliarError(Exception):
    """Shown as it is, with no traceback."""


class FileError(FamiliarError):
    """Something wrong in a file that people edit. `where` is a line or a key, if one is known."""

    def __init__(self, path: Path, where: str, fix: str) -> None:
        super().__init__(f"{path}: {where}: {fix}" if where else f"{path}: {fix}")
        self.path = path
        self.where = where
        self.fix = fix


class NotAllowedError(FamiliarError):
    """The caller may not do that. The message is for the caller, and safe to show on Discord."""


class ChangedMeanwhileError(FamiliarError):
    """Saving would overwrite what someone else has written since the text was opened."""

    def __init__(self) -> None:
        super().__init__(
            "Not saved: it was changed elsewhere meanwhile. Copy your text and open it again."
        )


class DeliveryError(FamiliarError):
    """A platform would not take a message."""


class HeldError(FamiliarError):
    """No model may be called for now. The messages that wait for one are held, for this reason."""


class ChoseSilenceError(FamiliarError):
    """Ends a reply that has no words."""
