"""Its profile, how it carries a long conversation, and its subagents."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from familiar_engine.config.fields import Choice, Listed, Number, Table, Tokens
from familiar_engine.config.toml.read import fold
from familiar_engine.domain.errors import FamiliarError

MOST_SUBAGENTS = 20

_NOT_IN_A_USERNAME = re.compile(r"[@#:\x00-\x1f]|```|discord|^(?:everyone|here|.)$", re.IGNORECASE)
_SUBAGENT_NAME = re.compile(r"\w{1,40}")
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


def subagent_name(typed: str) -> str:
    if not _SUBAGENT_NAME.fullmatch(name := fold(typed)):
        raise FamiliarError("Name it with one word of up to 40 letters, such as archivist.")
    return name


def _named_plainly(subagents: dict[str, "Subagent"]) -> dict[str, "Subagent"]:
    if len(subagents) > MOST_SUBAGENTS:
        raise ValueError(f"there may be {MOST_SUBAGENTS} at most")
    if not all(map(_SUBAGENT_NAME.fullmatch, subagents)):
        raise ValueError("name each with one short word, as in [subagents.researcher]")
    return subagents


Minutes = Annotated[float, Field(ge=0, le=527_040), Number]
LogLevel = Annotated[
    Literal["error", "warning", "info", "debug"],
    BeforeValidator(lambda level: "warning" if level == "warn" else level),
    Choice,
]


class ProfileSettings(Table):
    display_name: Annotated[str, Field(max_length=32), AfterValidator(_username)] = Field(
        description="The name of its Discord account. Empty for the account's own."
    )
    description: str = Field(
        max_length=400,
        description="The account's About Me. Empty for the account's own.",
        json_schema_extra={"multiline": True},
    )
    avatar: Annotated[str, Field(max_length=200), AfterValidator(_picture_file)] = Field(
        description="The account's picture: a file in the familiar's folder. Empty leaves it."
    )


class CompactionSettings(Table):
    max_context_tokens: Tokens = Field(
        description="A channel's unsummarised history is compacted at this size; 0 for never."
    )
    message: str = Field(
        max_length=4000,
        description="What the familiar is told in its last turn before that. Empty for nothing.",
        json_schema_extra={"multiline": True},
    )


class ContinuitySettings(Table):
    seed_tokens: Tokens = Field(
        description="How much it keeps word for word after sleep, a compaction or a long pause."
    )


class RecollectionSettings(Table):
    enabled: bool = Field(
        description="Whether notes on the past week follow sleep, a compaction or a long pause."
    )
    cold_reset_minutes: Minutes = Field(description="A pause this long is a long one; 0 for none.")


class Subagent(Table):
    # Passed over, a mistyped limit would leave it with other tools or more turns than were meant.
    model_config = ConfigDict(extra="forbid")

    description: str = Field(
        min_length=1, max_length=300, description="Tells the familiar what it is good for."
    )
    system_prompt: str = Field(
        min_length=1,
        max_length=32_000,
        description="Its instructions.",
        json_schema_extra={"multiline": True},
    )
    tools: Annotated[list[Annotated[str, Choice]], Listed] = Field(
        default=["search_memory"], description="Those of the familiar's tools that it may use."
    )
    max_turns: Annotated[int, Field(ge=1, le=20), Number] = Field(
        default=4, description="The most model calls for one task."
    )


Subagents = Annotated[dict[str, Subagent], AfterValidator(_named_plainly)]
