"""A program in a real pseudo-terminal, watched from outside. POSIX only."""

import asyncio
import os
import pty
import sys
import termios
import time
from contextlib import asynccontextmanager, suppress


class Terminal:
    def __init__(self, descriptor, process, started):
        self.process = process
        self.started = started
        self._descriptor = descriptor
        self._output = b""
        self._grew = asyncio.Event()

    def read(self):
        with suppress(OSError):
            self._output = self._output[-200_000:] + os.read(self._descriptor, 1 << 16)
        self._grew.set()

    def forget(self):
        self._output = b""

    async def shows(self, text):
        """The moment at which `text` has been drawn, since the last `forget`."""
        try:
            async with asyncio.timeout(30):
                while text.encode() not in self._output:
                    self._grew.clear()
                    await self._grew.wait()
        except TimeoutError:
            raise AssertionError(f"{text!r} was not drawn after {self._output[-600:]}") from None
        return time.perf_counter()

    def type(self, keys):
        os.write(self._descriptor, keys.encode())

    async def ms_from_keys_to(self, keys, text):
        self.forget()
        pressed = time.perf_counter()
        self.type(keys)
        return (await self.shows(text) - pressed) * 1000


@asynccontextmanager
async def python_in_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (36, 120))
    started = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *arguments,
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        env=os.environ | {"TERM": "xterm-256color", "PYTHONDONTWRITEBYTECODE": "", **environment},
    )
    terminal = Terminal(ours, process, started)
    asyncio.get_running_loop().add_reader(ours, terminal.read)
    try:
        yield terminal
    finally:
        process.kill()
        await process.wait()
        asyncio.get_running_loop().remove_reader(ours)
        os.close(ours)
        os.close(theirs)


def panel_in_terminal(home, discord, module="tests.standins.familiar_on_loopback", **environment):
    environment |= {"FAMILIAR_DATA": str(home.data.path), "STAND_IN_DISCORD": discord.url}
    return python_in_terminal("-m", module, "--familiar", home.folder.id, **environment)
