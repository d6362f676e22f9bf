"""The REST routes that an interaction's own token opens."""

from .errors import ApiError, Refusal
from .wire import json_response, no_content, read_draft


class InteractionRoutes:
    def __init__(self, discord):
        self._discord = discord

    def table(self):
        webhook = r"/webhooks/{application:\d+}/{token}"
        return [
            ("POST", r"/interactions/{interaction:\d+}/{token}/callback", self.respond),
            ("POST", webhook, self.follow_up),
            ("GET", webhook + "/messages/{message}", self.get_message),
            ("PATCH", webhook + "/messages/{message}", self.edit_message),
        ]

    async def respond(self, request):
        interaction = self._discord.interactions.get(request.match_info["token"])
        if interaction is None or interaction.id != int(request.match_info["interaction"]):
            raise ApiError(Refusal.UNKNOWN_INTERACTION)
        receipt = interaction.respond(await read_draft(request))
        wants_receipt = request.query.get("with_response") in ("1", "true")
        return json_response(receipt) if wants_receipt else no_content()

    async def follow_up(self, request):
        message = self._interaction(request).follow_up(await read_draft(request))
        return json_response(message.payload())

    async def get_message(self, request):
        message = self._interaction(request).message(request.match_info["message"])
        return json_response(message.payload())

    async def edit_message(self, request):
        draft = await read_draft(request)
        message = self._interaction(request).edit(request.match_info["message"], draft)
        return json_response(message.payload())

    def _interaction(self, request):
        if int(request.match_info["application"]) != self._discord.application_id:
            raise ApiError(Refusal.UNKNOWN_WEBHOOK)
        if interaction := self._discord.interactions.get(request.match_info["token"]):
            return interaction
        raise ApiError(Refusal.INVALID_WEBHOOK_TOKEN)
