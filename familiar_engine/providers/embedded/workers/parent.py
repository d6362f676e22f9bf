"""A worker's end of the pipes to the process that started it."""

import json
import os
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from familiar_engine.domain.errors import FamiliarError


class Parent:
    """Holds the parent's request, and ends this process when the parent lets go or dies."""

    def __init__(self) -> None:
        # The pipes move off the standard descriptors: native code prints to one, and on Windows
        # a pending read of the other hangs the loading of DLLs.
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.request: dict[str, str] = json.loads(self._input.readline())
        # Called from another thread, with each message after the request.
        self.on_message: Callable[[dict[str, Any]], None] = lambda message: None
        threading.Thread(target=self._listen_until_closed, daemon=True).start()

    def send(self, **message: str | float) -> None:
        self._output.write(json.dumps(message).encode() + b"\n")
        self._output.flush()

    def wait(self) -> NoReturn:
        while True:
            threading.Event().wait()

    def _listen_until_closed(self) -> None:
        try:
            for line in self._input:
                self.on_message(json.loads(line))
        finally:
            os._exit(0)


def work(job: Callable[[Parent], None]) -> NoReturn:
    """Runs `job` and exits, with no interpreter shutdown for native threads to hang."""
    parent = Parent()
    try:
        job(parent)
    except FamiliarError as error:
        parent.send(error=str(error))
    except Exception as error:
        os.write(2, f"\n{type(error).__name__}: {' '.join(str(error).split())}\n".encode())
        os._exit(1)
    os._exit(0)
