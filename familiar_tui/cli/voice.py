"""`familiar voice`"""

import sys
from pathlib import Path

import click

from familiar_tui.cli.common import Selection, result, selects_familiar

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(short_help="Call it on this machine's microphone and speakers.")
@click.option("--input", "heard", type=_FILE, help="Play this file in place of the microphone.")
@click.option("--output", "said", type=_FILE, help="Write what it says to this WAV file.")
@click.option("--devices", is_flag=True, help="List the microphones and speakers, and stop.")
@click.option("--download", is_flag=True, help="Fetch the embedded speech models, and stop.")
@selects_familiar
def voice(
    selection: Selection, heard: Path | None, said: Path | None, devices: bool, download: bool
) -> None:
    """A call on this machine's microphone and speakers, until Ctrl-C. Prints what is said.

    The settings voice.input_device, voice.output_device and voice.echo_guard apply.

    \b
    familiar voice --input question.wav --output answer.wav
    """
    if bool(heard) != bool(said):
        raise click.UsageError("--input and --output go together.")
    if devices + download + bool(heard) > 1:
        raise click.UsageError("Give only one of --devices, --download and --input.")
    if devices:
        from familiar_engine.platforms.microphone.devices import require_devices

        for device in require_devices():
            ways = (
                "input" * device.is_input,
                "output" * device.is_output,
                "default" * device.is_default,
            )
            result(f"{device.name}  ({', '.join(filter(None, ways))})")
        return
    from familiar_tui.cli.work.headless import run_until_stopped
    from familiar_tui.cli.work.voice import call, download_all

    if download:
        if not run_until_stopped(download_all(selection.data, selection.open())):
            sys.exit(1)
    elif run_until_stopped(call(selection.data, selection.open(), heard, said)) is False:
        sys.exit(1)
