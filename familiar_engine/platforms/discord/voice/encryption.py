"""DAVE, Discord's end-to-end encryption: our side of the call's MLS group."""

import re
import threading
from collections.abc import Callable
from typing import Any

import davey

from familiar_engine.domain.errors import FamiliarError
from familiar_engine.platforms.discord.voice.endings import LineLostError
from familiar_engine.platforms.discord.voice.gateway import Gateway, Op

PROTOCOL_VERSION = davey.DAVE_PROTOCOL_VERSION

_ENCRYPTED_MARK = b"\xfa\xfa"
_DOWNGRADE_WINDOW_S = 120
_UPGRADE_WINDOW_S = 10


def check_davey() -> None:
    major, minor, patch = (int(part) for part in re.findall(r"\d+", davey.__version__)[:3])
    if (major, minor) != (0, 1) or patch < 7:
        raise FamiliarError(
            f"With davey {davey.__version__} the bot can neither hear nor be heard in calls. "
            'Install "davey>=0.1.7,<0.2".'
        )


class Encryption:
    def __init__(self, gateway: Gateway, user_id: int, channel_id: int) -> None:
        self._gateway = gateway
        self._ids = (user_id, channel_id)
        self._session = davey.DaveSession(PROTOCOL_VERSION, *self._ids)
        # The sending thread encrypts while the event loop changes the group.
        self._lock = threading.Lock()
        self._version: int | None = None  # 0 in a call that Discord runs without DAVE.
        self._transitions: dict[int, int] = {}

    @property
    def ready(self) -> bool:
        with self._lock:
            return bool(self._version) and self._session.ready

    @property
    def can_send(self) -> bool:
        return self._version == 0 or self.ready

    @property
    def epoch(self) -> int | None:
        with self._lock:
            return self._session.epoch if self._version and self._session.ready else None

    def others(self) -> list[int]:
        with self._lock:
            members = map(int, self._session.get_user_ids())
            return [user_id for user_id in members if user_id != self._session.user_id]

    def encrypt(self, frame: bytes) -> bytes | None:
        """None while there is no group to encrypt for."""
        with self._lock:
            if self._version == 0:
                return frame
            return self._session.encrypt_opus(frame) if self._session.ready else None

    def decrypt(self, user_id: int, frame: bytes) -> bytes | None:
        """None on failure. Opus would turn a frame that is still encrypted into noise."""
        if self._version == 0 and not is_encrypted(frame):
            return frame
        with self._lock:
            try:
                return self._session.decrypt(user_id, davey.MediaType.audio, frame)
            except ValueError:
                return None

    def handle(self, op: int, data: Any) -> None:
        with self._lock:
            try:
                self._handle(op, data)
            except ValueError as error:
                raise LineLostError("the call's encryption fell out of step") from error

    def _handle(self, op: int, data: Any) -> None:
        match op:
            case Op.SESSION_DESCRIPTION:
                self._start_over(data.get("dave_protocol_version", 0))
            case Op.PREPARE_EPOCH if data["epoch"] == 1:
                self._start_over(data["protocol_version"])
            case Op.EXTERNAL_SENDER:
                self._session.set_external_sender(data)
            case Op.PROPOSALS:
                self._offer_commit(data)
            case Op.ANNOUNCE_COMMIT:
                self._enter_epoch(self._session.process_commit, data)
            case Op.WELCOME:
                self._enter_epoch(self._session.process_welcome, data)
            case Op.PREPARE_TRANSITION:
                self._prepare(data["transition_id"], data["protocol_version"])
            case Op.EXECUTE_TRANSITION:
                self._execute(data["transition_id"])

    def _start_over(self, version: int) -> None:
        if version:
            self._session.reinit(version, *self._ids)
            self._gateway.send(Op.KEY_PACKAGE, self._session.get_serialized_key_package())
        self._switch_to(version)

    def _offer_commit(self, body: bytes) -> None:
        kinds = davey.ProposalsOperationType
        offer = self._session.process_proposals(kinds.revoke if body[0] else kinds.append, body[1:])
        if offer:
            self._gateway.send(Op.COMMIT_WELCOME, offer.commit + (offer.welcome or b""))

    def _enter_epoch(self, process: Callable[[bytes], None], body: bytes) -> None:
        transition_id, version = int.from_bytes(body[:2]), self._session.protocol_version
        try:
            process(body[2:])
        except ValueError:
            # Discord answers by removing us from the group and adding us afresh.
            self._gateway.send(Op.INVALID_COMMIT_WELCOME, {"transition_id": transition_id})
            self._start_over(version)
        else:
            self._prepare(transition_id, version)

    def _prepare(self, transition_id: int, version: int) -> None:
        self._transitions[transition_id] = version
        if version == 0:
            self._session.set_passthrough_mode(True, _DOWNGRADE_WINDOW_S)
        if transition_id == 0:
            self._execute(transition_id)
        else:
            self._gateway.send(Op.TRANSITION_READY, {"transition_id": transition_id})

    def _execute(self, transition_id: int) -> None:
        if transition_id in self._transitions:
            self._switch_to(self._transitions.pop(transition_id))

    def _switch_to(self, version: int) -> None:
        if version and self._version == 0:
            self._session.set_passthrough_mode(False, _UPGRADE_WINDOW_S)
        self._version = version


def is_encrypted(frame: bytes) -> bool:
    return frame.endswith(_ENCRYPTED_MARK)
