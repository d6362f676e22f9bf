"""Discord's refusals of the bot, and the stand-in's complaints to the test."""

from enum import Enum


class NotPossibleError(AssertionError):
    """The test asked for something that nobody could do in Discord."""


class StillWaitingError(AssertionError):
    """The bot never did what the test was waiting for."""


class Refusal(Enum):
    """An HTTP status, with Discord's error code and wording."""

    UNAUTHORIZED = 401, 0, "401: Unauthorized"
    UNKNOWN_ROUTE = 404, 0, "404: Not Found"
    UNKNOWN_APPLICATION = 404, 10002, "Unknown Application"
    UNKNOWN_CHANNEL = 404, 10003, "Unknown Channel"
    UNKNOWN_GUILD = 404, 10004, "Unknown Guild"
    UNKNOWN_MEMBER = 404, 10007, "Unknown Member"
    UNKNOWN_MESSAGE = 404, 10008, "Unknown Message"
    UNKNOWN_EMOJI = 400, 10014, "Unknown Emoji"
    UNKNOWN_WEBHOOK = 404, 10015, "Unknown Webhook"
    UNKNOWN_INTERACTION = 404, 10062, "Unknown interaction"
    TOO_MANY_WEBHOOKS = 400, 30007, "Maximum number of webhooks reached (15)"
    TOO_MANY_REACTIONS = 403, 30010, "Maximum number of reactions reached (20)"
    TOO_LARGE = 413, 40005, "Request entity too large"
    ALREADY_ACKNOWLEDGED = 400, 40060, "Interaction has already been acknowledged."
    MISSING_ACCESS = 403, 50001, "Missing Access"
    NOT_THE_AUTHOR = 403, 50005, "Cannot edit a message authored by another user"
    EMPTY_MESSAGE = 400, 50006, "Cannot send an empty message"
    DMS_CLOSED = 403, 50007, "Cannot send messages to this user"
    NOT_A_TEXT_CHANNEL = 400, 50008, "Cannot send messages in a non-text channel"
    MISSING_PERMISSIONS = 403, 50013, "Missing Permissions"
    INVALID_WEBHOOK_TOKEN = 401, 50027, "Invalid Webhook Token"
    INVALID_RECIPIENT = 400, 50033, "Invalid Recipient(s)"
    INVALID_FORM = 400, 50035, "Invalid Form Body"
    REPLY_NEEDS_HISTORY = 400, 160002, "Cannot reply without permission to read message history"
    FORUM_NEEDS_A_THREAD = 400, 220001, "Webhooks posted to forum channels must have a thread_id"


class ApiError(Exception):
    def __init__(self, refusal, **details):
        self.status, self.code, message = refusal.value
        self.body = {"message": message, "code": self.code, **details}
        super().__init__(f"{self.status} {self.body}")


def invalid_form(path, code, message):
    """Blames the field at a dotted path, nested as Discord nests it."""
    errors = {"_errors": [{"code": code, "message": message}]}
    for key in reversed(path.split(".")):
        errors = {key: errors}
    return ApiError(Refusal.INVALID_FORM, errors=errors)


def check_length(path, value, *, most, least=0):
    if least <= len(value or "") <= most:
        return
    if least:
        wording = f"Must be between {least} and {most} in length."
        raise invalid_form(path, "BASE_TYPE_BAD_LENGTH", wording)
    raise invalid_form(path, "BASE_TYPE_MAX_LENGTH", f"Must be {most} or fewer in length.")
