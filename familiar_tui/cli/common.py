"""What every command shares: choosing the familiar, and where words go."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from familiar_engine.config.folders import DataFolder, FamiliarFolder
from familiar_engine.domain.text import printable

Function = TypeVar("Function", bound=Callable[..., Any])


def _id(value: object) -> int:
    typed = str(value).strip()
    if not (typed.isdecimal() and len(typed) < 20 and int(typed) < 2**63):
        raise click.BadParameter(f"{value!r} is not a valid id. Give Discord's number for it.")
    return int(typed)


ID = click.types.FuncParamType(_id)
ID.name = "id"


@dataclass
class Selection:
    data_path: Path | None = None
    familiar_id: str | None = None

    @property
    def data(self) -> DataFolder:
        from_environment = os.environ.get("FAMILIAR_DATA")
        return DataFolder.locate(
            self.data_path or (Path(from_environment) if from_environment else None)
        )

    @property
    def named(self) -> str | None:
        """From the command line, the environment or .env, in that order."""
        from familiar_engine.config.secrets import Secrets

        return self.familiar_id or Secrets(self.data.env_file).get("FAMILIAR_ID")

    def open(self) -> FamiliarFolder:
        return self.data.open(self.named)


def selects_familiar(command: Function) -> Any:
    """--data and --familiar work before a subcommand and after it."""

    def note(context: click.Context, option: click.Parameter, value: object) -> None:
        if value:
            setattr(context.ensure_object(Selection), option.name or "", value)

    data = click.option(
        "--data",
        "data_path",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="The folder that holds familiars/. Also FAMILIAR_DATA.",
        expose_value=False,
        callback=note,
    )
    familiar = click.option(
        "--familiar",
        "familiar_id",
        metavar="ID",
        help="Which familiar. Also FAMILIAR_ID.",
        expose_value=False,
        callback=note,
    )
    return data(familiar(click.make_pass_decorator(Selection, ensure=True)(command)))


def result(text: str) -> None:
    click.echo(printable(text))


def notice(text: object) -> None:
    click.echo(printable(str(text)), err=True)
