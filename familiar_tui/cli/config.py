"""`familiar config`. It works beside a running familiar, which takes up each change."""

from typing import TYPE_CHECKING

import click

from familiar_engine.domain.errors import FamiliarError
from familiar_tui.cli.common import ID, Selection, notice, result, selects_familiar

if TYPE_CHECKING:
    from familiar_engine.config.folders import FamiliarFolder
    from familiar_engine.config.settings import Settings

_channel = click.option("--channel", type=ID, help="A channel's own `mode` or `backdrop`.")


@click.group(short_help="Read and change settings.")
@selects_familiar
def config(_: Selection) -> None:
    """Read and change settings, by dotted keys such as llm.main_prose.model.

    \b
    familiar config set llm.main_prose.model ollama:llama3:8b
    familiar config set mode full_rp --channel 0
    """


@config.command()
@click.argument("key")
@_channel
@selects_familiar
def get(selection: Selection, key: str, channel: int | None) -> None:
    """Print the value in force."""
    from familiar_engine.config.layers import read_sidecar
    from familiar_engine.config.schema import find_setting
    from familiar_engine.config.settings import Settings, Sidecar

    folder = selection.open()
    if channel is None:
        result(find_setting(Settings, _general(key)).show(_settings(folder)))
        return
    setting = find_setting(Sidecar, key)
    sidecar, problems = read_sidecar(folder.sidecar(channel))
    for problem in problems:
        notice(problem)
    result(
        setting.show(sidecar) or (_settings(folder).default_mode if setting.key == "mode" else "")
    )


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
@_channel
@selects_familiar
def set_value(selection: Selection, key: str, value: str, channel: int | None) -> None:
    """Change one setting. A list is written with commas: "Wispy, little light"."""
    _change(selection.open(), key, value, channel)


@config.command()
@click.argument("key")
@_channel
@selects_familiar
def unset(selection: Selection, key: str, channel: int | None) -> None:
    """Return one setting to its default."""
    _change(selection.open(), key, None, channel)


@config.command("list")
@selects_familiar
def list_all(selection: Selection) -> None:
    """Print every setting, its value and what it does."""
    from familiar_engine.config.schema import settings_of
    from familiar_engine.config.settings import Settings

    settings = _settings(selection.open())
    for key, setting in settings_of(Settings).items():
        result(f"{key} = {setting.show(settings)}\n    {setting.help}")


def _change(folder: "FamiliarFolder", key: str, value: str | None, channel: int | None) -> None:
    from familiar_engine.config.editing import change_settings, change_sidecar

    if channel is None:
        change_settings(folder, {_general(key): value})
    else:
        change_sidecar(folder, channel, {key: value})


def _general(key: str) -> str:
    if key.casefold() in ("mode", "backdrop"):
        raise FamiliarError(f"{key} belongs to a channel: add --channel ID (the console is 0).")
    return key


def _settings(folder: "FamiliarFolder") -> "Settings":
    from familiar_engine.config.layers import read_settings

    settings, problems = read_settings(folder)
    for problem in problems:
        notice(problem)
    return settings
