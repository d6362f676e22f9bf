"""The kinds of value that settings take, read as people really type them."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from familiar_engine.domain.chat import MAX_ID


def _as_choice(value: object) -> object:
    if isinstance(value, str):
        return "_".join(value.casefold().replace("-", " ").split())
    return value


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("use a number")
    return value


def _as_list(value: object) -> object:
    if isinstance(value, str):
        return [item for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int) else value


def _as_lines(value: object) -> object:
    return list(filter(str.strip, value.splitlines())) if isinstance(value, str) else value


Choice = BeforeValidator(_as_choice)
Number = BeforeValidator(_not_a_switch)
Listed = BeforeValidator(_as_list)
Lines = BeforeValidator(_as_lines)
Id = Annotated[int, Field(ge=0, le=MAX_ID), Number]
Tokens = Annotated[int, Field(ge=0, le=1_000_000), Number]


class Table(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )
