"""Reading requests and writing responses the way Discord does."""

import json

from aiohttp import web

from .messages import Draft


def json_response(payload, *, status=200):
    # discord.py parses a body only if its type is exactly this, with no charset after it.
    headers = {"Content-Type": "application/json"}
    return web.Response(body=json.dumps(payload).encode(), status=status, headers=headers)


def no_content():
    return web.Response(status=204)


async def read_draft(request):
    if request.content_type != "multipart/form-data":
        return Draft(await request.json())
    draft = Draft({})
    async for part in await request.multipart():
        if part.name == "payload_json":
            draft.fields = json.loads(await part.text())
        else:
            draft.files[part.filename] = bytes(await part.read())
    return draft
