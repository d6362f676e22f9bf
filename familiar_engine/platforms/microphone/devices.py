"""Finds this machine's microphone and speakers, through PortAudio."""

import sys
from dataclasses import dataclass
from typing import Any

from familiar_engine.domain.errors import FamiliarError

_INSTALL = {
    "linux": "Install it: `sudo apt install libportaudio2` on Debian or Ubuntu, "
    "`sudo dnf install portaudio` on Fedora, `sudo pacman -S portaudio` on Arch.",
    "darwin": "Install it with `brew install portaudio`, or reinstall Familiar.",
    "win32": "It comes with the sounddevice package, so reinstall Familiar.",
}
_SETTINGS = {
    "linux": "your sound settings (`arecord -l` and `aplay -l` list the hardware)",
    "darwin": "System Settings > Sound, and Privacy & Security > Microphone",
    "win32": "Settings > System > Sound, and Privacy & security > Microphone",
}


@dataclass(frozen=True, slots=True)
class Device:
    name: str
    is_input: bool
    is_output: bool
    is_default: bool


def list_devices() -> list[Device]:
    """Blocks, for PortAudio probes every device when it is first loaded."""
    defaults = list(portaudio().default.device)
    return [
        Device(
            found["name"],
            is_input=found["max_input_channels"] > 0,
            is_output=found["max_output_channels"] > 0,
            is_default=found["index"] in defaults,
        )
        for found in _devices()
    ]


def require_devices() -> list[Device]:
    """`list_devices`, or an error with the fix if there are none."""
    if devices := list_devices():
        return devices
    raise _none_plugged_in("microphone or speakers")


def find_device(wanted: str, direction: str) -> dict[str, Any]:
    devices = [found for found in _devices() if found[f"max_{direction}_channels"] > 0]
    if not devices:
        raise _none_plugged_in(f"sound {direction}")
    if wanted:
        part = wanted.casefold()
        # A whole name wins, or "default" could never be told from "sysdefault".
        matches = [found for found in devices if part == found["name"].casefold()][:1]
        matches = matches or [found for found in devices if part in found["name"].casefold()]
    else:
        default = portaudio().default.device[direction]
        matches = [found for found in devices if found["index"] == default]
    if len(matches) == 1:
        return matches[0]
    if matches:
        problem = f'More than one sound {direction} has "{wanted}" in its name'
    elif wanted:
        problem = f'No sound {direction} has "{wanted}" in its name'
    else:
        problem = f"This machine has no default sound {direction}"
    names = ", ".join(f'"{found["name"]}"' for found in matches or devices)
    raise FamiliarError(f"{problem}. Choose one of {names}.")


def _none_plugged_in(what: str) -> FamiliarError:
    return FamiliarError(f"This machine has no {what}. Plug one in, or check {sound_settings()}.")


def _devices() -> list[dict[str, Any]]:
    sounddevice = portaudio()
    devices = list(sounddevice.query_devices())
    # Windows lists each device once for each of its sound systems: every name would be ambiguous.
    usual = [found for found in devices if found["hostapi"] == sounddevice.default.hostapi]
    return usual or devices


def portaudio() -> Any:
    try:
        import sounddevice  # Loads PortAudio, which Linux may lack, and probes every device.
    except OSError as error:
        raise FamiliarError(f"Sound needs PortAudio. {_for_this_os(_INSTALL)}") from error
    except Exception as error:  # Its own error class is out of reach when the import fails.
        raise FamiliarError(
            f"PortAudio would not start ({error}). Check {sound_settings()}."
        ) from error
    return sounddevice


def sound_settings() -> str:
    return _for_this_os(_SETTINGS)


def _for_this_os(advice: dict[str, str]) -> str:
    return advice.get(sys.platform, advice["linux"])
