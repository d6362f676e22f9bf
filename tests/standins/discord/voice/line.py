"""The bot's connection to the voice server."""

import os
import struct
import time
from itertools import count

from nacl.exceptions import CryptoError

from . import packets

IDENTIFY, SELECT_PROTOCOL, READY, HEARTBEAT, DESCRIPTION, SPEAKING, HEARTBEAT_ACK = range(7)
HELLO, CLIENTS_CONNECT, CLIENT_DISCONNECT = 8, 11, 13
PREPARE_TRANSITION, EXECUTE_TRANSITION, TRANSITION_READY, PREPARE_EPOCH = range(21, 25)
EXTERNAL_SENDER, KEY_PACKAGE, PROPOSALS, OFFER, COMMIT, WELCOME, INVALID_COMMIT = range(25, 32)
UNKNOWN_OPCODE, UNKNOWN_MODE = 4001, 4016


class Line:
    def __init__(self, hall, connection, udp, ssrc):
        self.hall = hall
        self.connection = connection
        self.ssrc = ssrc
        self.address = None
        self.key = None
        self.speaking_flags = []  # Empty until the bot has announced its SSRC.
        self._udp = udp
        self._introduced = set()
        self._sequence = count(1)
        self._counter = count()
        self._last_datagram_at = hall.discord.clock()
        host, port = udp.get_extra_info("sockname")
        modes = ["aead_aes256_gcm_rtpsize", packets.MODE]
        self.send(READY, {"ssrc": ssrc, "ip": host, "port": port, "modes": modes})

    def send(self, op, data):
        if isinstance(data, bytes):
            self.connection.send(struct.pack(">HB", next(self._sequence) % 2**16, op) + data)
        else:
            self.connection.send({"op": op, "d": data, "seq": next(self._sequence)})

    def receive(self, op, data):
        group = self.hall.group
        if op == SELECT_PROTOCOL:
            self._describe_session(data["data"])
        elif op == SPEAKING and data["ssrc"] == self.ssrc:
            self.speaking_flags.append(bool(data["speaking"]))
        elif op == KEY_PACKAGE:
            group.enrol(self, data)
        elif op == OFFER:
            group.offer(self, data)
        elif op == TRANSITION_READY:
            group.confirm(self, data["transition_id"])
        elif op == INVALID_COMMIT:
            group.remove(self)
        else:
            self.connection.close(UNKNOWN_OPCODE)

    def greet(self, seats):
        if self.key and seats:
            self.send(CLIENTS_CONNECT, {"user_ids": [str(seat.user.id) for seat in seats]})

    def see_off(self, seat):
        self.send(CLIENT_DISCONNECT, {"user_id": str(seat.user.id)})

    async def introduce(self, seat):
        """Discord may say only once whose an SSRC is."""
        if self.key and seat not in self._introduced:
            self._introduced.add(seat)
            self.send(SPEAKING, {"user_id": str(seat.user.id), "ssrc": seat.ssrc, "speaking": 1})
            await self.connection.delivered()

    def send_rtp(self, **packet):
        if self.key:
            self.send_datagram(packets.seal(self.key, next(self._counter), **packet))

    def send_datagram(self, datagram):
        quiet_s = self.hall.discord.clock() - self._last_datagram_at
        if self.address and quiet_s <= self.hall.keepalive_s:
            self._udp.sendto(datagram, self.address)

    def receive_datagram(self, datagram):
        self._last_datagram_at = self.hall.discord.clock()
        if len(datagram) == 8:
            self.hall.keepalives += 1
            self.send_datagram(datagram)
        elif refusal := self._relay(datagram):
            self.hall.rejected.append(refusal)

    def propose(self, body):
        self.send(PROPOSALS, body)

    def commit(self, transition_id, commit):
        self.send(COMMIT, struct.pack(">H", transition_id) + commit)

    def welcome(self, transition_id, welcome):
        self.send(WELCOME, struct.pack(">H", transition_id) + welcome)

    def execute(self, transition_id):
        self.send(EXECUTE_TRANSITION, {"transition_id": transition_id})

    def start_over(self):
        self.send(PREPARE_EPOCH, {"epoch": 1, "protocol_version": 1})
        self.send(PREPARE_TRANSITION, {"transition_id": 0, "protocol_version": 1})

    def _describe_session(self, route):
        if route["mode"] != packets.MODE or (route["address"], route["port"]) != self.address:
            self.connection.close(UNKNOWN_MODE)
            return
        self.key = os.urandom(32)
        self.greet(self.hall.seats)
        description = {"mode": packets.MODE, "secret_key": list(self.key)}
        self.send(DESCRIPTION, description | {"dave_protocol_version": int(self.hall.dave)})
        if self.hall.dave:
            self.send(EXTERNAL_SENDER, self.hall.group.sender.package())

    def _relay(self, datagram):
        """Passes the bot's audio on, or says why not."""
        try:
            ssrc, payload = packets.unseal(self.key, datagram)
        except CryptoError:
            return "bad transport encryption"
        if ssrc != self.ssrc:
            return "another's SSRC"
        self.hall.frame_arrivals.append(time.perf_counter())
        if payload == packets.SILENCE:
            self.hall.silence_frames += 1
        elif self.hall.dave and not payload.endswith(b"\xfa\xfa"):
            return "no end-to-end encryption"
        elif not self.speaking_flags:
            return "audio before Speaking"
        elif not self.hall.permissions_of(self.hall.discord.bot).speak:
            return "no Speak permission"
        else:
            for seat in self.hall.seats:
                seat.hear(payload)
        return None
