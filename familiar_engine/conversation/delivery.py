"""Hands a reply to an outlet, and reports how much of it arrived."""

import re
from dataclasses import dataclass, field

from familiar_engine.conversation.splitting import split_message
from familiar_engine.domain.chat import Place
from familiar_engine.domain.ports import Outlet

_THINKING = re.compile(r"^\s*<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", re.DOTALL)


def tidy_reply(text: str, name: str) -> str:
    """Without the reasoning, or the imitated time and name, that a model may put first."""
    text = _THINKING.sub("", text).strip()
    label = rf"^(?:\[\d\d:\d\d\]\s*)?(?:(?:\*\*)?{re.escape(name)}(?::\*\*|\*\*:|:)\s*)?"
    return re.sub(label, "", text, flags=re.IGNORECASE)


@dataclass(slots=True)
class Delivery:
    """Keeps count as it goes, so that it is right even if it is refused or cancelled midway."""

    text: str
    platform_ids: list[str | None] = field(default_factory=list)
    _sent: list[str] = field(default_factory=list)
    is_whole: bool = False

    @property
    def delivered(self) -> str:
        return self.text if self.is_whole else "\n".join(self._sent)

    async def send(self, outlet: Outlet, place: Place, answering: str | None) -> None:
        for part in split_message(self.text, outlet.max_length):
            self.platform_ids.append(await outlet.send(place, part, answering))
            self._sent.append(part)
            answering = None
        self.is_whole = True
