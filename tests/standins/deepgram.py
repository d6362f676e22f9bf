"""Deepgram's live transcription socket."""

import asyncio
import io
import json
import time
from functools import partial

from aiohttp import WSMsgType, web

from familiar_engine.providers.speech.sound_files import decode
from tests.standins.tones import ToneServer, locate

KEY = "dg0123456789abcdef0123456789-marked-key"


class DeepgramStandIn(ToneServer):
    """Hears tones, or the (word, start, end) that `transcribe(pcm_since_the_last_final)` gives.

    `fail_next` takes an HTTP status, which refuses the next connection; "drop" or a close code,
    which ends the socket at its next audio or Finalize; or "hang", which ignores one Finalize.
    Results wait `delay_s`, and for as long as `answering` is clear. `requests` holds each
    connection's query, and `controls` the type of each text message.
    """

    def __init__(self):
        super().__init__()
        self.transcribe = None
        self.audio_bytes = 0
        self.controls = []
        self.idle_close_s = 10
        self.interim_every_s = 1
        self.final_after_s = 3
        self.answering = asyncio.Event()
        self.answering.set()

    @property
    def environment(self):
        return {"DEEPGRAM_API_KEY": KEY, "DEEPGRAM_BASE_URL": self.url}

    def routes(self):
        return [web.get("/v1/listen", self._accept), web.post("/v1/listen", self._read_file)]

    async def _read_file(self, request):
        self.requests.append(request.query)
        if request.headers.get("Authorization") != f"Token {KEY}":
            return web.Response(status=401, text="Invalid credentials.")
        if status := self._take_failure(_is_status):
            return web.Response(status=status)
        best = {"transcript": self.transcribe(decode(io.BytesIO(await request.read())))}
        results = {"channels": [{"alternatives": [best]}]}
        return web.json_response({"metadata": {"request_id": "0"}, "results": results})

    async def _accept(self, request):
        self.requests.append(request.query)
        if request.headers.get("Authorization") != f"Token {KEY}":
            return web.Response(status=401, text="Invalid credentials.")
        if not _is_valid(request.query):
            return web.Response(status=400, text="Invalid query string.")
        if status := self._take_failure(_is_status):
            return web.Response(status=status)
        return await self._serve_socket(request, partial(self._converse, request))

    async def _converse(self, request, socket, start):
        stream = _Stream(self, request.query)
        start(self._answer(socket, stream.results))
        waiting_since, has_had_audio = time.monotonic(), False
        while True:
            # A keep-alive counts only once there has been audio.
            waiting_since = time.monotonic() if has_had_audio else waiting_since
            left_s = self.idle_close_s and waiting_since + self.idle_close_s - time.monotonic()
            try:
                async with asyncio.timeout(left_s):
                    message = await socket.receive()
            except TimeoutError:
                await socket.close(code=1011, message=b"NET-0001")
                return
            if message.type == WSMsgType.BINARY:
                self.audio_bytes += len(message.data)
                kind = "Audio" if message.data else "CloseStream"
            elif message.type == WSMsgType.TEXT:
                kind = json.loads(message.data).get("type")
                self.controls.append(kind)
            else:
                return
            if kind in ("Audio", "Finalize") and (how := self._take_failure(_ends_socket)):
                request.transport.abort() if how == "drop" else await socket.close(code=how)
                return
            if kind == "Audio":
                has_had_audio = True
                stream.hear(message.data)
            elif kind == "Finalize":
                if not self._take_failure(lambda how: how == "hang"):
                    stream.flush()
            elif kind == "CloseStream":
                stream.flush()
                await stream.results.join()
                return
            elif kind != "KeepAlive":
                await socket.close(code=1008, message=b"DATA-0000")

    async def _answer(self, socket, results):
        while True:
            due, result = await results.get()
            await asyncio.sleep(due - time.monotonic())
            await self.answering.wait()
            await socket.send_json(result)
            results.task_done()


class _Stream:
    """One socket's audio since its last final result."""

    def __init__(self, service, query):
        self.results = asyncio.Queue()
        self._service = service
        self._rate = int(query["sample_rate"])
        self._wants_interims = query.get("interim_results") == "true"
        self._audio = b""
        self._start_s = 0
        self._reported_s = 0

    @property
    def _length_s(self):
        return len(self._audio) / 2 / self._rate

    def hear(self, audio):
        self._audio += audio
        if self._length_s - self._reported_s < self._service.interim_every_s:
            return
        self._reported_s = self._length_s
        due = self._due()
        words = self._words()
        # Only tones show where a cut would fall between words.
        if not self._service.transcribe and self._length_s >= self._service.final_after_s and words:
            self._report(due, words[:-1], words[-1][1], is_final=True)
        elif self._wants_interims:
            self._report(due, words, self._length_s)

    def flush(self):
        """With nothing buffered, Deepgram does not answer."""
        if self._audio:
            due = self._due()
            self._report(due, self._words(), self._length_s, is_final=True, from_finalize=True)

    def _due(self):
        return time.monotonic() + self._service.delay_s

    def _words(self):
        if not self._service.transcribe:
            return locate(self._audio, self._rate)
        return self._service.transcribe(self._audio)

    def _report(self, due, words, length_s, is_final=False, from_finalize=False):
        timed = [
            {
                "word": word.lower().strip(".,?!"),
                "punctuated_word": word,
                "start": round(self._start_s + start_s, 3),
                "end": round(self._start_s + end_s, 3),
                "confidence": 0.99,
            }
            for word, start_s, end_s in words
        ]
        transcript = " ".join(word for word, _, _ in words)
        model = {"name": "general", "version": "1", "arch": "nova-3"}
        result = {
            "type": "Results",
            "channel_index": [0, 1],
            "start": round(self._start_s, 3),
            "duration": round(length_s, 3),
            "is_final": is_final,
            "speech_final": False,
            "from_finalize": from_finalize,
            "channel": {
                "alternatives": [{"transcript": transcript, "confidence": 0.99, "words": timed}]
            },
            "metadata": {"request_id": "1", "model_uuid": "1", "model_info": model},
        }
        self.results.put_nowait((due, result))
        if is_final:
            self._audio = self._audio[2 * round(length_s * self._rate) :]
            self._start_s += length_s
            self._reported_s = 0


def _is_valid(query):
    model = query.get("model", "")
    return (
        model.startswith(("nova", "enhanced", "base"))
        and query.get("encoding") == "linear16"
        and query.get("sample_rate", "").isdigit()
        and ("keyterm" not in query or model.startswith("nova-3"))
    )


def _is_status(how):
    return isinstance(how, int) and how < 1000


def _ends_socket(how):
    return how != "hang" and not _is_status(how)
