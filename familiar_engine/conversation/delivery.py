"""Delivering a reply as text."""

import re
from collections.abc import Awaitable, Callable

from familiar_engine.conversation.splitting import split_message
from familiar_engine.domain.ports import Reply
from familiar_engine.domain.text import without_reasoning


def tidy_reply(text: str, name: str) -> str:
    """Without the reasoning, or the imitated time and name, that a model may put first."""
    text = without_reasoning(text)
    label = rf"^(?:\[\d\d:\d\d\]\s*)?(?:(?:\*\*)?{re.escape(name)}(?::\*\*|\*\*:|:)\s*)?"
    return re.sub(label, "", text, flags=re.IGNORECASE)


async def send_in_parts(
    reply: Reply, text: str, limit: int, send: Callable[[str], Awaitable[str]]
) -> None:
    """`send` posts one message, and returns its id."""
    for part in split_message(text, limit):
        reply.platform_ids.append(await send(part))
        reply.delivered = f"{reply.delivered}\n{part}".lstrip("\n")
    reply.delivered, reply.shortfall = text, ""
