"""Reads the description of the settings: for checking files, for forms and for the manual."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from familiar_engine.config.toml.read import fold
from familiar_engine.domain.errors import FamiliarError, FileError

Model = TypeVar("Model", bound=BaseModel)


class SettingError(FamiliarError):
    def __init__(self, key: str, fix: str) -> None:
        super().__init__(f"{key}: {fix}")
        self.key = key
        self.fix = fix


@dataclass(frozen=True, slots=True)
class Setting:
    path: tuple[str, ...]
    table: type[BaseModel]

    @property
    def key(self) -> str:
        return ".".join(self.path)

    @property
    def help(self) -> str:
        return self._field.description or ""

    @property
    def choices(self) -> tuple[str, ...]:
        if self._type is bool:
            return "true", "false"
        if get_origin(self._type) is Literal:
            return get_args(self._type)
        if isinstance(self._type, type) and issubclass(self._type, Enum):
            return tuple(member.value for member in self._type)
        return ()

    @property
    def may_be_unset(self) -> bool:
        return not self._field.is_required()

    @property
    def may_be_none(self) -> bool:
        return self._field.default is None

    @property
    def is_multiline(self) -> bool:
        return self._field.json_schema_extra == {"multiline": True}

    @property
    def accepts(self) -> str:
        """What a valid value is, in words."""
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        bounds = [
            getattr(rule, side)
            for side in ("ge", "le")
            for rule in self._field.metadata
            if hasattr(rule, side)
        ]
        if bounds:
            number = "a whole number" if self._type is int else "a number"
            return f"{number} from {bounds[0]} to {bounds[1]}"
        if get_origin(self._type) is list:
            kind = get_args(get_args(self._type)[0])[:1]
            if kind and get_origin(kind[0]) is Literal:
                return f"any of {', '.join(get_args(kind[0]))}"
            return "a list of ids" if kind == (int,) else "a list"
        return "text"

    def value_in(self, settings: BaseModel) -> Any:
        value: Any = settings
        for name in self.path:
            value = getattr(value, name)
        return value

    def show(self, settings: BaseModel) -> str:
        """Its value as people type it, which `parse` reads back."""
        value = self.value_in(settings)
        if isinstance(value, list):
            return ("\n" if self.is_multiline else ", ").join(map(str, value))
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float):
            return f"{value:.12g}"
        return "" if value is None else str(value)

    def parse(self, value: object) -> Any:
        """A value as someone typed it, as the plain data that belongs in the file."""
        adapter: TypeAdapter[Any] = TypeAdapter(
            self._field.rebuild_annotation(), config=self.table.model_config
        )
        try:
            return adapter.dump_python(adapter.validate_python(value), mode="json")
        except ValidationError as error:
            raise SettingError(self.key, self.fix_for(error.errors()[0])) from None

    def fix_for(self, error: ErrorDetails) -> str:
        if error["type"] == "value_error":
            return str(error["ctx"]["error"])
        if error["type"] == "missing":
            return f"is missing; give it {self.accepts}"
        if error["type"] == "string_too_short":
            return "cannot be empty"
        if error["type"] == "string_too_long":
            return f"may have {error['ctx']['max_length']:,} characters at most"
        return f"use {self.accepts}"

    @property
    def _field(self) -> FieldInfo:
        return self.table.model_fields[self.path[-1]]

    @property
    def _type(self) -> Any:
        annotation = self._field.annotation
        is_optional = get_origin(annotation) in (UnionType, Union)
        return get_args(annotation)[0] if is_optional else annotation


def _subtable(field: FieldInfo) -> type[BaseModel] | None:
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def row_model(model: type[BaseModel], name: object) -> type[BaseModel] | None:
    """What each [[name]] holds, if `model` has such rows."""
    return _held_in(list, model, name)


def _held_in(container: type, model: type[BaseModel], name: object) -> type[BaseModel] | None:
    """In a dict, they are tables that people name: [subagents.NAME]."""
    field = model.model_fields.get(str(name))
    annotation = field.annotation if field else None
    kind = get_args(annotation)[-1] if get_origin(annotation) is container else None
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


@cache
def settings_of(model: type[BaseModel], prefix: tuple[str, ...] = ()) -> dict[str, Setting]:
    """Every setting under `model`, by dotted key. Rows have none."""
    found: dict[str, Setting] = {}
    for name, field in model.model_fields.items():
        if table := _subtable(field):
            found |= settings_of(table, (*prefix, name))
        elif not (row_model(model, name) or _held_in(dict, model, name)):
            setting = Setting((*prefix, name), model)
            found[setting.key] = setting
    return found


def find_setting(model: type[BaseModel], key: str) -> Setting:
    if setting := settings_of(model).get(fold(key.strip())):
        return setting
    raise SettingError(key, _not_a_setting(model, fold(key.strip())))


def validate(model: type[Model], data: Mapping[str, Any], path: Path, row: str = "") -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        where, fix = _explained(model, failure.errors())
        raise FileError(path, row + where, fix) from None


def _explained(model: type[BaseModel], errors: Sequence[ErrorDetails]) -> tuple[str, str]:
    # A mistyped key is the cause of the missing one.
    error = next((each for each in errors if each["type"] == "extra_forbidden"), errors[0])
    name, *inside = error["loc"] or ("",)
    if rows := row_model(model, name):
        if error["type"] == "too_long" and not inside:
            return str(name), f"there may be {error['ctx']['max_length']} at most"
        if error["type"] != "value_error" and len(inside) < 2:
            return str(name), f"head each one with [[{name}]], in double brackets"
        if inside:
            key, fix = _explained(rows, [{**error, "loc": tuple(inside[1:])}])
            return f"{name} {int(inside[0]) + 1}, {key}".rstrip(", "), fix
    if inside and (table := _held_in(dict, model, name)):
        if not inside[1:]:
            return f"{name}.{inside[0]}", f"put each one's keys under a heading [{name}.NAME]"
        key, fix = _explained(table, [{**error, "loc": tuple(inside[1:])}])
        return f"{name}.{inside[0]}.{key}", fix
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if setting := settings_of(model).get(key):
        return key, setting.fix_for(error)
    if error["type"] == "value_error":
        return key, str(error["ctx"]["error"])
    if error["type"] == "extra_forbidden":
        return key, _not_a_setting(model, key)
    return key, f"must be a table, under the heading [{key}]"


def unknown_keys(
    model: type[BaseModel], data: Mapping[str, Any], path: Path, row: str = ""
) -> list[FileError]:
    """Keys that have no effect. They are reported and kept, and the rest of the file counts."""
    keys = (".".join(key) for key in _strays(model, data, ()))
    return [FileError(path, row + key, _not_a_setting(model, key)) for key in keys]


def _strays(
    model: type[BaseModel], data: Mapping[str, Any], prefix: tuple[str, ...]
) -> Iterator[Sequence[str]]:
    for name, value in data.items():
        if name not in model.model_fields:
            yield (*prefix, name)
        elif (table := _subtable(model.model_fields[name])) and isinstance(value, dict):
            yield from _strays(table, value, (*prefix, name))


def _not_a_setting(model: type[BaseModel], key: str) -> str:
    keys = list(settings_of(model))
    if row_model(model, name := key.partition(".")[0]):
        return f"is made of [[{name}]] rows; edit them in the file, or in the Rhythm pane"
    if _held_in(dict, model, name):
        return f"is made of [{name}.NAME] tables; edit them in the file, or in the panel's settings"
    if inside := [each for each in keys if each.startswith(f"{key}.")]:
        return f"is a table; name a setting in it, such as {inside[0]}"
    tables = [each.rpartition(".")[0] for each in keys] + list(model.model_fields)
    # A line added at the end of a file lands in whichever table is last.
    misplaced = [each for each in keys if each.split(".")[-1] == key.split(".")[-1]]
    nearest = (
        misplaced[:1] if len(misplaced) == 1 else get_close_matches(key, keys + tables, 1, 0.7)
    )
    nearest = nearest or misplaced
    if nearest and "." in key and "." not in nearest[0]:
        return f"is not a setting; {nearest[0]} belongs at the top, above the first [table]"
    return f"is not a setting; did you mean {nearest[0]}?" if nearest else "is not a setting"
