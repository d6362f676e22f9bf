"""Azure's speech socket, whose messages each have headers and a body."""

import json
import uuid
from functools import partial
from xml.etree import ElementTree

from aiohttp import WSMsgType, web

from tests.standins.tones import ToneVoice

KEY = "az0123456789abcdef0123456789-marked-key"
_PATH = "/cognitiveservices/websocket/v1"
_VOICE = "{http://www.w3.org/2001/10/synthesis}voice"
_RATES = {"raw-48khz-16bit-mono-pcm": 48_000, "raw-24khz-16bit-mono-pcm": 24_000}
_TICKS_PER_S = 10_000_000
# Once a socket is open, a failure arrives as its close code.
_CLOSE_CODES = {400: 1007, 429: 4429}


class AzureStandIn(ToneVoice):
    """`requests` holds each piece's SSML."""

    @property
    def environment(self):
        endpoint = self.url.replace("http", "ws") + _PATH
        return {"AZURE_SPEECH_KEY": KEY, "AZURE_SPEECH_ENDPOINT": endpoint}

    def routes(self):
        # The second is where the SDK goes when it is given only a host.
        return [web.get(path, self._accept) for path in (_PATH, f"/tts{_PATH}")]

    async def _accept(self, request):
        if request.headers.get("Ocp-Apim-Subscription-Key") != KEY:
            return web.Response(status=401)
        return await self._serve_socket(request, partial(self._converse, request), ["USP"])

    async def _converse(self, request, socket, start):
        audio = {}
        async for message in socket:
            if message.type != WSMsgType.TEXT:
                continue
            head, _, body = message.data.partition("\r\n\r\n")
            pairs = (line.split(":", 1) for line in head.split("\r\n"))
            headers = {name.lower(): value.strip() for name, value in pairs}
            if headers["path"] == "synthesis.context":
                audio = json.loads(body)["synthesis"]["audio"]
            elif headers["path"] == "ssml":
                self.requests.append(body)
                text = _text_in(body)
                self.texts.append(text)
                failure = self._take_failure() if text and audio["outputFormat"] in _RATES else 400
                if isinstance(failure, int):
                    await socket.close(code=_CLOSE_CODES.get(failure, 1011), message=b"Failed")
                else:
                    turn = _Turn(socket, headers["x-requestid"])
                    start(self._generate(request, turn, text, audio, failure))

    async def _generate(self, request, turn, text, audio, failure):
        await turn.send("turn.start", {"context": {"serviceTag": "1"}})
        await turn.send("response", {"audio": {"type": "inline", "streamId": turn.stream_id}})
        rate = _RATES[audio["outputFormat"]]
        async for word, start_s, tone in self._perform(text, rate, request, failure):
            if str(audio["metadataOptions"]["wordBoundaryEnabled"]).lower() == "true":
                await turn.send_word(word.strip('.,?!"') or word, start_s, self.seconds_per_word)
            await turn.send_audio(tone)
        await turn.send_audio(b"")
        await turn.send("turn.end", {})


class _Turn:
    def __init__(self, socket, request_id):
        self.stream_id = uuid.uuid4().hex
        self._socket = socket
        self._id_header = f"X-RequestId:{request_id}\r\n"

    async def send(self, path, body):
        head = f"{self._id_header}Content-Type:application/json; charset=utf-8\r\nPath:{path}\r\n"
        await self._socket.send_str(f"{head}\r\n{json.dumps(body)}")

    async def send_word(self, word, start_s, length_s):
        boundary = {
            "Offset": round(start_s * _TICKS_PER_S),
            "Duration": round(length_s * _TICKS_PER_S),
            "text": {"Text": word, "Length": len(word), "BoundaryType": "WordBoundary"},
        }
        await self.send(
            "audio.metadata", {"Metadata": [{"Type": "WordBoundary", "Data": boundary}]}
        )

    async def send_audio(self, pcm):
        kind = "Content-Type:audio/basic\r\n" if pcm else ""
        head = f"{self._id_header}{kind}X-StreamId:{self.stream_id}\r\nPath:audio\r\n".encode()
        await self._socket.send_bytes(len(head).to_bytes(2, "big") + head + pcm)


def _text_in(ssml):
    """None if Azure would refuse it."""
    try:
        voice = ElementTree.fromstring(ssml).find(_VOICE)
    except ElementTree.ParseError:
        return None
    known = voice is not None and voice.get("name", "").endswith("Neural")
    return "".join(voice.itertext()) if known else None
