"""Describes tools to a model, and runs its calls. Whatever goes wrong is told to the model."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from familiar_engine.context.additions import Scene
from familiar_engine.context.budget import shorten
from familiar_engine.domain.calls import ToolCall, ToolSpec
from familiar_engine.domain.errors import FamiliarError, FileError
from familiar_engine.domain.ports import Clock

log = logging.getLogger(__name__)

_RESULT_TOKENS = 1500


class Arguments(BaseModel):
    """A subclass's docstring and field descriptions are what the model is told of its tool."""

    model_config = ConfigDict(
        str_strip_whitespace=True, coerce_numbers_to_str=True, defer_build=True
    )


Given = TypeVar("Given", bound=Arguments)


@dataclass(frozen=True, slots=True)
class Tool(Generic[Given]):
    """`run` returns words for the model, or raises FamiliarError with them.

    What it reads and writes must stay within the scene's audience.
    """

    name: str
    arguments: type[Given]
    run: Callable[[Scene, Given], Awaitable[str]]
    deadline_s: float = 10

    @property
    def spec(self) -> ToolSpec:
        return _spec(self.name, self.arguments)


Offer = Callable[[Scene], Iterable[Tool[Any]]]


class Toolbox:
    def __init__(self, clock: Clock) -> None:
        self.offers: list[Offer] = []
        self._clock = clock

    def tools_for(self, scene: Scene) -> list[Tool[Any]]:
        return [tool for offer in self.offers for tool in offer(scene)]

    async def run(self, call: ToolCall, tools: Sequence[Tool[Any]], scene: Scene) -> str:
        tool = next((each for each in tools if each.name == call.name), None)
        if not tool:
            return f"Error: no such tool. There are: {', '.join(each.name for each in tools)}."
        try:
            arguments = tool.arguments.model_validate_json(call.arguments.strip() or "{}")
        except ValidationError as error:
            first = error.errors()[0]
            return f"Error: {'.'.join(map(str, first['loc'])) or 'arguments'}: {first['msg']}"
        try:
            async with self._clock.timeout(tool.deadline_s):
                return shorten(await tool.run(scene, arguments), _RESULT_TOKENS)
        except TimeoutError:
            return f"Error: not done after {tool.deadline_s:g} s."
        except FileError as error:  # It names the operator's files.
            log.warning("The tool %s failed: %s", tool.name, error)
        except FamiliarError as error:
            return f"Error: {error}"
        except Exception:
            log.exception("The tool %s failed", tool.name)
        return "Error: it did not work. The operator can see why."


def loosely(quoted: str) -> str:
    """Without what a model is apt to change when it quotes a line."""
    return " ".join(quoted.casefold().split()).removeprefix("- ").rstrip(".")


@cache
def _spec(name: str, arguments: type[Arguments]) -> ToolSpec:
    schema = arguments.model_json_schema()
    del schema["title"]
    for field in schema["properties"].values():
        field.pop("title", None)
    return ToolSpec(name, " ".join(schema.pop("description").split()), schema)
