"""Posts one message of a reply, and keeps count of what has arrived."""

import asyncio
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from typing import Protocol

from familiar_engine.domain.errors import DeliveryError
from familiar_engine.domain.ports import Clock, Reply
from familiar_engine.domain.staging import Lines, Player

_RECEIPT_PATIENCE_S = 5


class Poster(Protocol):
    """One channel of a platform. What it refuses raises DeliveryError."""

    def limit_for(self, player: Player) -> int: ...

    async def send(self, lines: Lines, answering: str | None) -> str:
        """Returns the message's id."""

    async def edit(self, message_id: str, lines: Lines) -> None: ...

    async def retract(self, message_ids: Sequence[str]) -> None: ...

    async def show_typing(self) -> None:
        """Until cancelled."""


async def post(reply: Reply, poster: Poster, lines: Lines) -> None:
    """A message that is on its way will be seen, so it is counted even if the reply is stopped."""

    def count(message_id: str) -> None:
        reply.platform_ids.append(message_id)
        reply.delivered = f"{reply.delivered}\n{reply.staging.for_history([lines])}".lstrip("\n")

    is_first = reply.answers and not reply.delivered
    sending = asyncio.create_task(
        poster.send(lines, reply.answers[-1].platform_id if is_first else None)
    )
    try:
        count(await asyncio.shield(sending))
    except asyncio.CancelledError:
        with suppress(DeliveryError, TimeoutError):
            count(await asyncio.wait_for(sending, _RECEIPT_PATIENCE_S))
        raise


async def pause(clock: Clock, seconds: float, unless: Awaitable[object]) -> None:
    either = [asyncio.ensure_future(each) for each in (clock.sleep(seconds), unless)]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for each in either:
            each.cancel()
