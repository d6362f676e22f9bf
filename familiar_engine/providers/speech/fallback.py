"""What hearing and speaking share: trying again, then letting the embedded model stand in."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from types import ModuleType

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.speech import SpeechError
from familiar_engine.providers.speech.choice import EMBEDDED, SpeechChoice

TRIES = 2


class Fallback:
    """A provider that has been given up on stays so until its settings change, or the call ends."""

    def __init__(
        self,
        wanted: Callable[[], tuple[SpeechChoice, object]],
        on_trouble: Callable[[str], None],
        *,
        may_fall_back: bool = True,
    ) -> None:
        """`wanted` gives the choice, and whatever else a provider would be made anew for."""
        self.trouble = ""
        self.is_stuck = False
        self._wanted = wanted
        self._on_trouble = on_trouble
        self._may_fall_back = may_fall_back
        self._given_up: object = None

    @property
    def current(self) -> tuple[SpeechChoice, object]:
        choice, details = wanted = self._wanted()
        return (replace(choice, provider=EMBEDDED), details) if wanted == self._given_up else wanted

    def failed(self, choice: SpeechChoice, error: FamiliarError, tries: int) -> bool:
        """Whether to try again, with whatever is `current` now."""
        if isinstance(error, SpeechError) and error.passing and tries < TRIES:
            return True
        cause = str(error).rstrip(".")
        if choice.provider != EMBEDDED and self._may_fall_back and choice.embedded.path:
            self._given_up = self._wanted()
            self._report(f"{cause}. {choice.embedded.title} stands in.")
            return True
        self.is_stuck = True
        self._report(f"{cause}.")
        return False

    def worked(self) -> None:
        self.is_stuck = False
        if self._wanted() != self._given_up:
            self._report("")

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            self.trouble = trouble
            self._on_trouble(trouble)


async def load(module: str) -> ModuleType:
    """Each SDK takes a while to import and tens of megabytes, so only those in use are loaded."""
    return await asyncio.to_thread(import_module, f"familiar_engine.providers.{module}")
