"""The thread that plays a mouth into a call, on time whatever the event loop is doing."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable

from familiar_engine.domain.speech import FRAME_S, Mouth
from familiar_engine.platforms.discord.voice import rtp
from familiar_engine.platforms.discord.voice.encryption import Encryption
from familiar_engine.platforms.discord.voice.endings import LineLostError
from familiar_engine.platforms.discord.voice.opus import SILENCE, Encoder
from familiar_engine.platforms.discord.voice.tally import Drop, Tally
from familiar_engine.platforms.discord.voice.udp import Udp

log = logging.getLogger(__name__)

# Discord stops sending audio to a client that it has not heard from for some minutes.
KEEPALIVE_S = 5.0
# These tell listeners' decoders that a gap is a pause and not a loss.
_CLOSING_SILENCES = 5
# A reply need not wait for the beat that the last one ended on.
_EAGER_S = FRAME_S / 10


class Sender:
    def __init__(
        self,
        mouth: Mouth,
        encryption: Encryption,
        udp: Udp,
        on_speaking: Callable[[bool], None],
        tally: Tally,
    ) -> None:
        self._mouth = mouth
        self._encryption = encryption
        self._udp = udp
        self._on_speaking = on_speaking
        self._tally = tally
        self._loop = asyncio.get_running_loop()
        self._encoder = Encoder()
        self._stopping = False
        self._speaking = False
        # Discord may send nothing to a newcomer until it has had some audio from them.
        self._silences_owed = _CLOSING_SILENCES
        self._unsent: bytes | None = None
        self._packets = 0

    async def run(self, ssrc: int, key: Callable[[], bytes]) -> None:
        """Sends until it is cancelled, and takes its thread with it."""
        ended = asyncio.Event()
        thread = threading.Thread(
            target=self._work, args=(ssrc, key, ended), name="voice sender", daemon=True
        )
        thread.start()
        try:
            await ended.wait()
            raise LineLostError("sending audio failed")
        finally:
            self._stopping = True
            try:
                await ended.wait()
            finally:
                thread.join()

    def _work(self, ssrc: int, key: Callable[[], bytes], ended: asyncio.Event) -> None:
        try:
            self._keep_time(ssrc, key)
        except Exception:
            log.exception("The voice sender failed")
        finally:
            self._loop.call_soon_threadsafe(ended.set)

    def _keep_time(self, ssrc: int, key: Callable[[], bytes]) -> None:
        due = keepalive_due = time.perf_counter()
        ticks, keepalives = 0.0, 0
        while not self._stopping:
            if payload := self._next_payload():
                packet = rtp.Packet(ssrc, self._packets, int(ticks) * rtp.FRAME_TICKS, payload)
                if not self._udp.send(rtp.seal(packet, key(), self._packets)):
                    self._tally.dropped[Drop.UNSENT] += 1
                self._packets += 1
            # After the packet, because waking the loop gives up the GIL.
            self._report_speaking(payload)
            if due >= keepalive_due:
                self._udp.send(keepalives.to_bytes(8, "little"))
                keepalives, keepalive_due = keepalives + 1, due + KEEPALIVE_S
            # Slight lateness is made up. A stall moves the schedule, so that nothing bursts.
            is_eager = not payload and self._mouth.is_about_to_speak
            now, step_s = time.perf_counter(), _EAGER_S if is_eager else FRAME_S
            ticks += max(step_s / FRAME_S, round((now - due) / FRAME_S))
            due = max(due + step_s, now + step_s / 2)
            # Unlike waiting on an Event, sleep is precise on Windows too.
            time.sleep(due - now)

    def _next_payload(self) -> bytes | None:
        if not self._encryption.can_send:
            return None
        if self._unsent is None and (pcm := self._mouth.read()) is not None:
            self._unsent = self._encoder.encode(pcm)
        if self._unsent is not None:
            # The group can dissolve between the check and here. The frame then waits.
            if payload := self._encryption.encrypt(self._unsent):
                self._unsent, self._silences_owed = None, _CLOSING_SILENCES
            return payload
        if self._silences_owed:
            self._silences_owed -= 1
            return SILENCE
        return None

    def _report_speaking(self, payload: bytes | None) -> None:
        speaking = self._speaking if payload == SILENCE else payload is not None
        if speaking != self._speaking:
            self._speaking = speaking
            self._loop.call_soon_threadsafe(self._on_speaking, speaking)
