"""The waits between tries to connect."""

from collections.abc import Callable

from familiar_engine.domain.ports import Clock


class Backoff:
    """Each is twice the last, unless the connection between them lasted `steady_s`."""

    def __init__(self, clock: Clock, first_s: int, longest_s: int, steady_s: int) -> None:
        self._clock = clock
        self._first_s = self._next_s = first_s
        self._longest_s = longest_s
        self._steady_s = steady_s
        self._tried_at_s = clock.monotonic()

    async def wait(self, service: str, report: Callable[[str], None]) -> None:
        if self._clock.monotonic() - self._tried_at_s >= self._steady_s:
            self._next_s = self._first_s
        report(f"{service} cannot be reached; trying again in {self._next_s} s.")
        await self._clock.sleep(self._next_s)
        self._next_s = min(self._next_s * 2, self._longest_s)
        self._tried_at_s = self._clock.monotonic()
