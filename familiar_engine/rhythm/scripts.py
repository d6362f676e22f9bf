"""Runs an operator's script, within limits of time and output."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.ports import Clock

MOST_BYTES = 16_000


async def run_script(
    command: str, folder: Path, environment: Mapping[str, str], timeout_s: float, clock: Clock
) -> str:
    """What it printed. Raises FamiliarError unless it ended well and in time."""
    try:
        process = await asyncio.create_subprocess_shell(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise FamiliarError(f"the script could not be started ({error})") from None
    try:
        async with clock.timeout(timeout_s):
            printed, complaint, code = await asyncio.gather(
                _start_of(process.stdout), _start_of(process.stderr), process.wait()
            )
    except TimeoutError:
        raise FamiliarError(f"the script was stopped after {timeout_s:g} s") from None
    finally:
        _kill_with_children(process.pid)
        await process.wait()
    if code:
        last_line = complaint.rpartition("\n")[2][:200]
        raise FamiliarError(f"the script ended with code {code}. {last_line}".strip())
    return printed


async def _start_of(stream: asyncio.StreamReader | None) -> str:
    """Reads to the end, since a full pipe would block the script."""
    kept = b""
    while stream and (chunk := await stream.read(MOST_BYTES)):
        kept += chunk[: MOST_BYTES - len(kept)]
    return kept.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()


def _kill_with_children(pid: int) -> None:
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            shell = psutil.Process(pid)
            for process in (*shell.children(recursive=True), shell):
                process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
