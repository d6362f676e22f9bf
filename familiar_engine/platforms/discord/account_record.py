"""What has been done to a bot's account, kept so that a restart repeats none of it."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from pydantic import AwareDatetime, BaseModel, ValidationError

from familiar_engine.config.files import read_text, write_atomically

# Discord publishes no figure. This is the one that people meet, and failed tries count.
TRIES_PER_WINDOW = 2
WINDOW = timedelta(hours=1)


class Trait(BaseModel):
    """A name, a description, or a picture's digest."""

    applied: str = ""
    # What the account had before the first change.
    original: str | None = None
    tried_at: list[AwareDatetime] = []

    @property
    def free_at(self) -> datetime | None:
        return self.tried_at[0] + WINDOW if len(self.tried_at) >= TRIES_PER_WINDOW else None

    def note_try(self, now: datetime) -> None:
        self.tried_at = [*self.tried_at, now][-TRIES_PER_WINDOW:]


class AccountRecord(BaseModel):
    user_id: int
    traits: dict[str, Trait] = {}

    @classmethod
    def read(cls, folder: Path, user_id: int) -> Self:
        try:
            return cls.model_validate_json(read_text(_file(folder, user_id)))
        except ValidationError:
            return cls(user_id=user_id)

    def write(self, folder: Path) -> None:
        write_atomically(_file(folder, self.user_id), self.model_dump_json())


def _file(folder: Path, user_id: int) -> Path:
    return folder / f".discord-{user_id}.json"
