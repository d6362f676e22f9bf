"""Runs one of `workers` as a child process, and talks to it in lines of JSON."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, Self

from familiar_engine.domain.errors import FamiliarError

# What Python and native libraries need in order to start. Keys and tokens stay behind.
_SYSTEM_VARIABLES = (
    *("PATH", "HOME", "TMPDIR", "LANG", "LC_*", "PYTHON*", "LD_LIBRARY_PATH", "DYLD_*"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "USERPROFILE", "TEMP", "TMP", "PROCESSOR_*"),
)
_GRACE_S = 0.5
_STDERR_KEPT_BYTES = 16_384

# Outside the terminal's process group, Ctrl-C reaches only the parent, which stops its children.
if sys.platform == "win32":
    _CREATION_FLAGS = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    _CREATION_FLAGS = 0


class ChildExitedError(Exception):
    """The child ended without an answer. A negative `code` is the signal that killed it."""

    def __init__(self, code: int, stderr: str) -> None:
        self.code = code
        self.lines = [line.strip() for line in stderr.splitlines() if line.strip()]
        super().__init__(self.lines[-1] if code > 0 and self.lines else f"exit code {code}")


def inherited_environment(*patterns: str) -> dict[str, str]:
    """The system's own variables, and those whose upper-case name matches a pattern."""
    wanted = _SYSTEM_VARIABLES + patterns
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name.upper(), pattern) for pattern in wanted)
    }


class Child:
    """A worker lives as long as its standard input is open, so it cannot outlive this process."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        self._stdin = process.stdin
        self._messages: asyncio.Queue[bytes] = asyncio.Queue()
        # Both pipes are read to their end: a full one would block the child, and waiting for it.
        self._reading = asyncio.create_task(self._read_messages(process.stdout))
        self._stderr_tail = asyncio.create_task(_read_tail(process.stderr))

    @classmethod
    async def start(
        cls, worker: str, request: Mapping[str, str], environment: Mapping[str, str]
    ) -> Self:
        try:
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-P",  # A stray gguf.py in the current folder must not be imported.
                "-m",
                f"{__package__}.workers.{worker}",
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                start_new_session=sys.platform != "win32",
                creationflags=_CREATION_FLAGS,
            )
        except OSError as error:
            raise FamiliarError(
                f"Could not start a process for the embedded model: {error}. "
                "Close other programs and try again."
            ) from error
        child = cls(process)
        child.send(**request)
        return child

    @property
    def running(self) -> bool:
        return self._process.returncode is None

    def send(self, **message: str | int) -> None:
        """Never waits. If the child is gone, `receive` says so."""
        if not self._stdin.is_closing():
            self._stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any]:
        """The next message. A failure that the worker could explain is raised here."""
        line = await self._messages.get()
        if not line.endswith(b"\n"):
            code = await self._process.wait()
            raise ChildExitedError(code, await asyncio.shield(self._stderr_tail))
        message: dict[str, Any] = json.loads(line)
        if "error" in message:
            raise FamiliarError(message["error"])
        return message

    async def ready(self) -> dict[str, Any]:
        """Its first message, which says that it has loaded. Without one, it is stopped."""
        try:
            return await self.receive()
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        """Returns once the process is gone. Safe to call again."""
        self._stdin.close()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_GRACE_S):
                    await self._process.wait()
        finally:
            # Native code that holds the GIL keeps a worker from noticing its closed input.
            if self.running:
                with contextlib.suppress(ProcessLookupError):
                    self._process.kill()
        await self._process.wait()
        await asyncio.wait([self._reading, self._stderr_tail])

    async def _read_messages(self, stream: asyncio.StreamReader) -> None:
        async for line in stream:
            self._messages.put_nowait(line)
        self._messages.put_nowait(b"")


async def _read_tail(stream: asyncio.StreamReader) -> str:
    tail = b""
    while chunk := await stream.read(_STDERR_KEPT_BYTES):
        tail = (tail + chunk)[-_STDERR_KEPT_BYTES:]
    return tail.decode(errors="replace")
