"""Its profile, how it carries a long conversation, and its subagents."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from familiar_engine.config.fields import Table

_NOT_IN_A_USERNAME = re.compile(r"[@#:\x00-\x1f]|```|discord|^(?:everyone|here|.)$", re.IGNORECASE)
_PICTURE_FILE = re.compile(r"[^/\\:\x00-\x1f]+\.(?:png|jpe?g|gif|webp)", re.IGNORECASE)


def _username(name: str) -> str:
    if _NOT_IN_A_USERNAME.search(name):
        raise ValueError(
            "Discord takes 2 to 32 characters, without @, #, :, ``` or the word discord, "
            "and neither everyone nor here"
        )
    return " ".join(name.split())


def _picture_file(name: str) -> str:
    name = name.removeprefix("./").removeprefix(".\\")
    if name and not _PICTURE_FILE.fullmatch(name):
        raise ValueError("name a PNG, JPEG, GIF or WebP file in its own folder, such as avatar.png")
    return name


class ProfileSettings(Table):
    display_name: Annotated[str, Field(max_length=32), AfterValidator(_username)] = Field(
        description="The name of its Discord account. Empty leaves that as it is."
    )
    description: str = Field(
        max_length=400,
        description="The account's About Me. Empty leaves that as it is.",
        json_schema_extra={"multiline": True},
    )
    avatar: Annotated[str, Field(max_length=200), AfterValidator(_picture_file)] = Field(
        description="The account's picture: a file in the familiar's folder. Empty leaves it."
    )
