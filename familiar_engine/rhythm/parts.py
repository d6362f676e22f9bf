"""What every part of the rhythm works with."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from familiar_engine.config.profile import Profile
from familiar_engine.config.secrets import Secrets
from familiar_engine.config.settings import Settings
from familiar_engine.domain.events import Events, RhythmChanged
from familiar_engine.domain.ports import Clock
from familiar_engine.store.history import History


@dataclass(frozen=True, slots=True)
class RhythmParts:
    profile: Profile
    secrets: Secrets
    history: History
    events: Events
    clock: Clock

    @property
    def settings(self) -> Settings:
        return self.profile.settings

    @property
    def zone(self) -> ZoneInfo:
        return self.settings.zone

    @property
    def now(self) -> datetime:
        return self.clock.now()

    def announce(self) -> None:
        self.events.publish(RhythmChanged())
