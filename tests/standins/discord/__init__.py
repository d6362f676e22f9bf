"""A loopback Discord that speaks the real protocol and enforces the real limits."""

from .channels import Channel, DirectChannel
from .client import point_discord_py_at
from .errors import NotPossibleError, StillWaitingError
from .interactions import Answer
from .messages import Message
from .modals import Modal
from .people import Role, User
from .server_channels import ServerChannel, Thread
from .servers import Server
from .standin import DiscordStandIn
from .voice.channel import VoiceChannel
from .voice.seat import Seat
from .webhooks import Webhook

__all__ = [
    "Answer",
    "Channel",
    "DirectChannel",
    "DiscordStandIn",
    "Message",
    "Modal",
    "NotPossibleError",
    "Role",
    "Seat",
    "Server",
    "ServerChannel",
    "StillWaitingError",
    "Thread",
    "User",
    "VoiceChannel",
    "Webhook",
    "point_discord_py_at",
]
