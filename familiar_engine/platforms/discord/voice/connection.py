"""One connection to one voice server, from the handshake until something ends it."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from typing import Any, NoReturn

from aiohttp import ClientWebSocketResponse

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.domain.ports import Clock
from familiar_engine.domain.speech import Mouth
from familiar_engine.platforms.discord.voice import rtp
from familiar_engine.platforms.discord.voice.encryption import PROTOCOL_VERSION, Encryption
from familiar_engine.platforms.discord.voice.endings import DismissedError, LineLostError
from familiar_engine.platforms.discord.voice.gateway import VERSION, Gateway, Op
from familiar_engine.platforms.discord.voice.presence import Presence, Ticket
from familiar_engine.platforms.discord.voice.receiver import Receiver
from familiar_engine.platforms.discord.voice.sender import Sender
from familiar_engine.platforms.discord.voice.tally import Tally
from familiar_engine.platforms.discord.voice.udp import Udp

JOINING_S = 15.0
GROUP_PATIENCE_S = 15.0
EXPLANATION_S = 3.0
_GROUP_CHECKS = 15
_CLOSING_S = 1.0


class Connection:
    def __init__(
        self,
        presence: Presence,
        mouth: Mouth,
        on_audio: Callable[[int, bytes], None],
        wanted: Callable[[int], bool],
        tally: Tally,
    ) -> None:
        self.presence = presence
        self.established = False
        self._mouth = mouth
        self._tally = tally
        self._guild = presence.channel.guild
        self._gateway = Gateway()
        self.encryption = Encryption(self._gateway, self._guild.me.id, presence.channel.id)
        self.receiver = Receiver(self.encryption, on_audio, wanted, tally)
        self._company: set[int] = set()
        self._ssrc = 0
        self._key = b""
        self._described = asyncio.Event()

    @property
    def awaiting_group(self) -> bool:
        """Alone in a channel there is no group to be in, and that is no fault."""
        return bool(self._company) and not self.encryption.can_send

    async def run(self, clock: Clock, on_established: Callable[[], None]) -> NoReturn:
        try:
            async with clock.timeout(JOINING_S):
                ticket = await self.presence.ticket()
                url = f"wss://{ticket.endpoint}/?v={VERSION}"
                socket = await self.presence.client.http.ws_connect(url)
        except TimeoutError:
            raise LineLostError("Discord did not answer") from None
        try:
            await self._converse(socket, ticket, clock, on_established)
        except DismissedError:
            # A kick, a move to another channel and a change of server all close the same way.
            with suppress(TimeoutError):
                async with asyncio.timeout(EXPLANATION_S):
                    await self.presence.watch(ticket)
            raise
        finally:
            with suppress(TimeoutError):
                async with asyncio.timeout(_CLOSING_S):
                    await socket.close()

    async def _converse(
        self,
        socket: ClientWebSocketResponse,
        ticket: Ticket,
        clock: Clock,
        on_established: Callable[[], None],
    ) -> NoReturn:
        identity = {
            "server_id": str(self._guild.id),
            "user_id": str(self._guild.me.id),
            "session_id": ticket.session_id,
            "token": ticket.token,
            "max_dave_protocol_version": PROTOCOL_VERSION,
        }
        self._gateway.send(Op.IDENTIFY, identity)
        with closing(Udp()) as udp, closing(self.receiver):
            try:
                await _until_one_fails(
                    self.presence.watch(ticket),
                    self._read(socket, udp),
                    self._gateway.write(socket),
                    self._gateway.beat(),
                    self.presence.stay_registered(),
                    self._carry_audio(udp, clock, on_established),
                )
            finally:
                self.established = False

    async def _read(self, socket: ClientWebSocketResponse, udp: Udp) -> None:
        while True:
            op, data = await self._gateway.receive(socket)
            self.encryption.handle(op, data)
            match op:
                case Op.READY:
                    await self._select_protocol(udp, data)
                case Op.SESSION_DESCRIPTION:
                    self._key = bytes(data["secret_key"])
                    # Discord takes no audio from an SSRC that has not been announced.
                    self._announce_speaking(False)
                    self._described.set()
                case Op.SPEAKING:
                    self.receiver.introduce(data["ssrc"], int(data["user_id"]))
                case Op.CLIENTS_CONNECT:
                    self._company |= set(map(int, data["user_ids"])) - {self._guild.me.id}
                case Op.CLIENT_DISCONNECT:
                    self._company.discard(int(data["user_id"]))
                    self.receiver.forget(int(data["user_id"]))

    async def _select_protocol(self, udp: Udp, ready: dict[str, Any]) -> None:
        if rtp.MODE not in ready["modes"]:
            raise FamiliarError("Discord has changed how calls are encrypted. Update Familiar.")
        self._ssrc = ready["ssrc"]
        address, port = await udp.connect(ready["ip"], ready["port"], self._ssrc)
        route = {"address": address, "port": port, "mode": rtp.MODE}
        self._gateway.send(Op.SELECT_PROTOCOL, {"protocol": "udp", "data": route})

    async def _carry_audio(
        self, udp: Udp, clock: Clock, on_established: Callable[[], None]
    ) -> None:
        try:
            async with clock.timeout(JOINING_S):
                await self._described.wait()
        except TimeoutError:
            raise LineLostError("the voice server did not answer") from None
        self.established = True
        on_established()
        sender = Sender(self._mouth, self.encryption, udp, self._announce_speaking, self._tally)
        await _until_one_fails(
            sender.run(self._ssrc, lambda: self._key),
            udp.listen(lambda datagram: self.receiver.receive(datagram, self._key)),
            self._watch_group(),
        )

    async def _watch_group(self) -> None:
        failed_checks = 0
        while failed_checks < _GROUP_CHECKS:
            await asyncio.sleep(GROUP_PATIENCE_S / _GROUP_CHECKS)
            failed_checks = failed_checks + 1 if self.awaiting_group else 0
        raise LineLostError("the call's encryption was never set up")

    def _announce_speaking(self, speaking: bool) -> None:
        self._gateway.send(Op.SPEAKING, {"speaking": int(speaking), "delay": 0, "ssrc": self._ssrc})


async def _until_one_fails(*jobs: Coroutine[Any, Any, object]) -> NoReturn:
    """Raises the first failure by itself, once the other jobs have ended."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    # Among jobs that failed together, the one listed first knows best.
    next(task for task in tasks if task in done).result()
    raise LineLostError("the connection ended")
