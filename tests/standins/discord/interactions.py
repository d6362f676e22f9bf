"""One use of a command, a button or a modal, from the event to the bot's last follow-up."""

import asyncio

from discord import InteractionResponseType, InteractionType, MessageType

from .commands import check_choices, context_of, half_typed
from .errors import ApiError, Refusal, StillWaitingError, invalid_form
from .messages import MAX_FILE_BYTES, Draft, Message
from .modals import Modal
from .pings import INTERACTION_DEFAULT

RESPONSE_DEADLINE_S = 3
TOKEN_LIFETIME_S = 15 * 60

MESSAGE = InteractionResponseType.channel_message.value
DEFER = InteractionResponseType.deferred_channel_message.value
SILENT_DEFER = InteractionResponseType.deferred_message_update.value
UPDATE = InteractionResponseType.message_update.value
MODAL = InteractionResponseType.modal.value
SUGGESTIONS = InteractionResponseType.autocomplete_result.value


async def suggestions(channel, user, command, **half):
    """What someone is offered while they fill in one option, as {name: value}."""
    [(option, typed)] = half.items()
    interaction = Interaction(channel, user, f"typing in /{command}")
    data = half_typed(channel, command, option, typed)
    await interaction._run(InteractionType.autocomplete, data)
    return {choice["name"]: choice["value"] for choice in interaction.choices}


class Answer:
    """What the person saw first: a message or a modal."""

    def __init__(self, interaction):
        message = interaction.original
        self.content = message.content if message else ""
        self.ephemeral = message.ephemeral if message else True
        self.files = message.files if message else {}
        self.embeds = message.embeds if message else []
        self.pings = message.pings if message else set()
        self.message = message
        self.modal = interaction.modal
        self.deferred = interaction.response_type in (DEFER, SILENT_DEFER)
        self.followups = interaction.followups
        self._interaction = interaction
        self._taken = 0

    def __repr__(self):
        return f"<Answer {self.modal.title if self.modal else self.content!r}>"

    async def press(self, label):
        """Presses one of its buttons. The message that comes back may be edited again later."""
        button, first = self.message.buttons[label], self._interaction
        # discord.py listens for a button only once the request that showed it has returned.
        for _ in range(25):
            await asyncio.sleep(0.001)
        press = Interaction(first.channel, first.user, f"the button {label}", on=self.message)
        data = {"custom_id": button["custom_id"], "component_type": button["type"]}
        return (await press._run(InteractionType.component, data)).message

    async def next_followup(self):
        await self._interaction.discord.until(
            lambda: len(self.followups) > self._taken, f"a follow-up to {self._interaction.name}"
        )
        self._taken += 1
        return self.followups[self._taken - 1]


class Interaction:
    def __init__(self, channel, user, name, on=None):
        self.discord = channel.discord
        self.channel = channel
        self.user = user
        self.name = name
        self.on = on
        self.id = self.discord.next_id()
        self.token = f"interaction-{self.id}"
        self.kind = None
        self.response_type = None
        self.original = None
        self.modal = None
        self.choices = None
        self.followups = []
        self._started_s = self.discord.clock()
        self._too_late = False
        self.discord.interactions[self.token] = self

    async def run_command(self, data):
        return await self._run(InteractionType.application_command, data)

    async def submit_modal(self, data):
        submission = Interaction(self.channel, self.user, f"the modal of {self.name}")
        return await submission._run(InteractionType.modal_submit, data)

    def respond(self, draft):
        """Takes the bot's one initial response, and returns Discord's receipt for it."""
        if self.response_type is not None:
            raise ApiError(Refusal.ALREADY_ACKNOWLEDGED)
        if self.age_s > RESPONSE_DEADLINE_S:
            self._too_late = True
            raise ApiError(Refusal.UNKNOWN_INTERACTION)

        response_type, data = draft.fields.get("type"), draft.fields.get("data") or {}
        from_modal = self.kind is InteractionType.modal_submit
        allowed = (MESSAGE, DEFER, SILENT_DEFER if from_modal else MODAL)
        allowed += (UPDATE, SILENT_DEFER) if self.on else ()
        if self.kind is InteractionType.autocomplete:
            allowed = (SUGGESTIONS,)
        if response_type not in allowed:
            wording = f"Value must be one of {set(allowed)}."
            raise invalid_form("type", "BASE_TYPE_CHOICES", wording)
        if response_type == MODAL:
            self.modal = Modal(self, data)
        elif response_type == SUGGESTIONS:
            check_choices("data.choices", data["choices"])
            self.choices = data["choices"]
        elif response_type == UPDATE:
            Draft(data, draft.files).write_into(self.on, INTERACTION_DEFAULT)
            self.original = self.on
        elif response_type != SILENT_DEFER:
            self.original = self._post(Draft(data, draft.files), loading=response_type == DEFER)
        self.response_type = response_type
        return self._receipt()

    def follow_up(self, draft):
        self._check_token()
        if self.original and self.original.loading:
            # It takes the place of "thinking...", whose audience is already settled.
            return self.edit("@original", draft)
        message = self._post(draft)
        if self.response_type == SILENT_DEFER and self.original is None:
            self.original = message
        else:
            self.followups.append(message)
        return message

    def message(self, message_id):
        self._check_token()
        known = {"@original": self.original} | {str(each.id): each for each in self.followups}
        if self.original:
            known[str(self.original.id)] = self.original
        if message := known.get(message_id):
            return message
        raise ApiError(Refusal.UNKNOWN_MESSAGE)

    def edit(self, message_id, draft):
        message = self.message(message_id)
        draft.write_into(message, INTERACTION_DEFAULT)
        message.loading = False
        if not message.ephemeral:
            self.channel.announce_to_readers("MESSAGE_UPDATE", message.event_payload)
        return message

    @property
    def age_s(self):
        return self.discord.clock() - self._started_s

    @property
    def _settled(self):
        is_answered = self.original and not self.original.loading
        return self._too_late or self.modal or is_answered or self.choices is not None

    async def _run(self, kind, data):
        self.kind = kind
        self.discord.gateway.dispatch("INTERACTION_CREATE", self._payload(data))
        await self.discord.until(lambda: self._settled, f"an answer to {self.name}")
        if self._too_late:
            raise StillWaitingError(f"The bot took over {RESPONSE_DEADLINE_S} s on {self.name}")
        return Answer(self)

    def _check_token(self):
        if self.response_type is None:
            raise ApiError(Refusal.UNKNOWN_WEBHOOK)
        if self.age_s > TOKEN_LIFETIME_S:
            raise ApiError(Refusal.INVALID_WEBHOOK_TOKEN)

    def _post(self, draft, *, loading=False):
        message = Message(self.channel, self.discord.bot)
        message.from_interaction, message.loading = True, loading
        message.ephemeral = draft.ephemeral
        if self.kind is InteractionType.application_command:
            message.kind = MessageType.chat_input_command
        if not loading:
            draft.write_into(message, INTERACTION_DEFAULT)
        if not message.ephemeral:
            self.channel.post(message)
        return message

    def _receipt(self):
        interaction = {"id": str(self.id), "type": self.kind.value}
        resource = {"type": self.response_type}
        if message := self.original:
            interaction["response_message_id"] = str(message.id)
            interaction["response_message_loading"] = message.loading
            interaction["response_message_ephemeral"] = message.ephemeral
            resource["message"] = message.payload()
        return {"interaction": interaction, "resource": resource}

    def _payload(self, data):
        channel, server = self.channel, self.channel.server
        payload = channel.location() | {
            "id": str(self.id),
            "application_id": str(self.discord.application_id),
            "type": self.kind.value,
            "token": self.token,
            "version": 1,
            "data": data,
            "channel": channel.partial_payload(),
            "context": context_of(channel),
            "app_permissions": str(channel.permissions_of(self.discord.bot).value),
            "attachment_size_limit": MAX_FILE_BYTES,
            "authorizing_integration_owners": {"0": str(server.id) if server else "0"},
            "entitlements": [],
            "locale": "en-US",
        }
        if self.on:
            payload["message"] = self.on.payload()
        if server is None:
            return payload | {"user": self.user.payload()}
        permissions = {"permissions": str(channel.permissions_of(self.user).value)}
        return payload | {
            "member": server.member(self.user).payload() | permissions,
            "guild": {"id": str(server.id), "locale": "en-US", "features": []},
            "guild_locale": "en-US",
        }
