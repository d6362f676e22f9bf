"""Puts the routes together behind the token check."""

from aiohttp import web

from .account_routes import AccountRoutes
from .channel_routes import RESPONSE_HEADERS, ChannelRoutes
from .client import API_PATH, AUTHORITY_PATH, CDN_PATH, GATEWAY_PATH
from .errors import ApiError, Refusal
from .interaction_routes import InteractionRoutes
from .messages import MAX_FILE_BYTES
from .webhooks import WebhookRoutes
from .wire import json_response


def build_app(discord):
    @web.middleware
    async def answer_like_discord(request, handler):
        try:
            if request.match_info.http_exception:
                raise ApiError(Refusal.UNKNOWN_ROUTE)
            response = await handler(request)
        except ApiError as error:
            discord.refusals.append(f"{request.method} {request.path}: {error}")
            response = json_response(error.body, status=error.status)
        except ConnectionError:
            # The client gave up halfway through its request.
            response = web.Response(status=400)
        except Exception as error:
            discord.faults.append(error)
            raise
        finally:
            discord.notify()
        response.headers.update(request.get(RESPONSE_HEADERS, {}))
        return response

    def with_token_check(handler):
        async def checked(request):
            if request.headers.get("Authorization") != f"Bot {discord.token}":
                raise ApiError(Refusal.UNAUTHORIZED)
            return await handler(request)

        return checked

    async def get_attachment(request):
        discord.downloads.append(request.match_info["name"])
        if released := discord.slow_files.get(request.match_info["name"]):
            discord.notify()
            await released.wait()
        try:
            channel = discord.channels[int(request.match_info["channel"])]
            message = channel.messages[int(request.match_info["message"])]
            return web.Response(body=message.files[request.match_info["name"]])
        except KeyError:
            raise ApiError(Refusal.UNKNOWN_ROUTE) from None

    app = web.Application(middlewares=[answer_like_discord], client_max_size=10 * MAX_FILE_BYTES)
    webhooks = WebhookRoutes(discord)
    for routes in (AccountRoutes(discord), ChannelRoutes(discord), webhooks):
        for method, path, handler in routes.table():
            app.router.add_route(method, API_PATH + path, with_token_check(handler))
    for method, path, handler in webhooks.open_table() + InteractionRoutes(discord).table():
        app.router.add_route(method, API_PATH + path, handler)
    attachment = r"/attachments/{channel:\d+}/{message:\d+}/{name}"
    app.router.add_get(CDN_PATH + attachment, get_attachment)
    app.router.add_get(GATEWAY_PATH, discord.gateway.serve)
    app.router.add_get(AUTHORITY_PATH, discord.voice.serve_authority)
    app.router.add_get("/", discord.voice.serve)
    return app
