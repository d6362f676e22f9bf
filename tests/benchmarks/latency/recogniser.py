"""Deepgram's socket, knowing only the audio that has reached it.

It is told which clip is being played, and finds each 20 ms that it receives in that clip by its
waveform. So a client may stream silence or leave it out, and batch as it likes. The rates below
are our estimates of a real recogniser's habits, not measurements. The same word of the same scene
draws the same lot for every client, however often it is asked.

Timing
- Every result is sent 150 ms after the audio or the Finalize that caused it.
- An interim comes after each second of audio, and lacks the words in its last 200 ms.
- `endpointing` (10 ms unless set; `false` turns it off) gives a final after that much audio under
  -45 dBFS between words. Less than 100 ms is not taken for a pause.
- Finalize gives a final of all that has arrived, even an empty one, unless no audio has.

Words
- A word is known once 85% of its sound has arrived. A final that holds 35 to 85% of it has only
  that share of its letters, and one that holds less has nothing.
- The last word of an interim is wrong 25% of the time. The final puts it right.
- "um" and "uh" are left out without `filler_words=true`, as at Deepgram.
- "mm-hm" is "Mhmm". A cough is nothing, or "Huh" 20% of the time.

The mark at the end of a result is no oracle:
- After a finished sentence: its own 80%, a full stop even for a question 5%, none 15%.
- After a fragment that could be a sentence: the sentence's mark 70%, a comma 10%, none 20%.
- After any other fragment: a full stop 15%, a comma 15%, none 70%.
"""

import asyncio
import json
import time
from collections import deque

import numpy as np
from aiohttp import WSMsgType

from familiar_engine.domain.speech import HEARING_RATE
from tests.benchmarks.latency.alignment import HOP, Arrival
from tests.benchmarks.latency.clips import AUDIBLE
from tests.benchmarks.latency.script import spread
from tests.standins.deepgram import DeepgramStandIn

TRANSCRIPT_S = 0.15
_INTERIM_EVERY_S, _INTERIM_LAG_S, _SHORTEST_PAUSE_S = 1, 0.2, 0.1
_WHOLE, _CLIPPED = 0.85, 0.35
_WRONG_IN_INTERIM = 0.25
_MARKS = ".?!,"


class Recogniser(DeepgramStandIn):
    def __init__(self, timeline):
        super().__init__()
        self.playing = None
        self._timeline = timeline

    def expect(self, clip, starts_at):
        self.playing = clip, starts_at

    async def _converse(self, request, socket, start):
        assert int(request.query["sample_rate"]) == HEARING_RATE
        stream, results = Stream(request.query), asyncio.Queue()
        start(self._send(socket, results))
        async for message in socket:
            now, found = time.perf_counter(), []
            if message.type == WSMsgType.BINARY:
                clip, starts_at = self.playing or (None, now)
                found = stream.hear(message.data, clip, now - starts_at)
            elif (kind := json.loads(message.data)["type"]) in ("Finalize", "CloseStream"):
                self._timeline.note(kind)
                found = stream.finalize()
            for result in found:
                results.put_nowait((now + TRANSCRIPT_S, result))

    async def _send(self, socket, results):
        while True:
            due, result = await results.get()
            await asyncio.sleep(due - time.perf_counter())
            await socket.send_json(result)
            text = result["channel"]["alternatives"][0]["transcript"]
            if text or result["from_finalize"]:
                kind = "final" if result["is_final"] else "interim"
                self._timeline.note(kind + ", by endpointing" * result["speech_final"], text)


class Stream:
    """One socket. Moments are in seconds of the audio that it has carried."""

    def __init__(self, query):
        self._query = query
        endpointing = query.get("endpointing", "10").lower().replace("true", "10")
        self._endpoint_s = float(endpointing.replace("false", "inf")) / 1000
        self._arrivals = deque(maxlen=2)
        self._unheard = b""
        self._now_s = self._settled_s = self._reported_s = self._sounded_s = 0

    def hear(self, audio, clip, spoken_s):
        if clip and not (self._arrivals and self._arrivals[-1].clip is clip):
            self._arrivals.append(Arrival(clip))
        self._spoken_s, results = spoken_s, []
        self._unheard += audio
        while len(self._unheard) >= 2 * HOP:
            self._take(2 * HOP)
            if self._is_at_endpoint():
                results.append(self._result(is_final=True, speech_final=True))
            elif self._now_s - self._reported_s >= _INTERIM_EVERY_S:
                self._reported_s = self._now_s
                if self._query.get("interim_results") == "true":
                    results.append(self._result())
        return results

    def finalize(self):
        if len(self._unheard) > 1:
            self._take(len(self._unheard) // 2 * 2)
        if self._now_s == self._settled_s:
            return []
        return [self._result(is_final=True, from_finalize=True)]

    def _take(self, size):
        hop = np.frombuffer(self._unheard[:size], "<i2").astype("f4")
        self._unheard = self._unheard[size:]
        if self._arrivals:
            self._arrivals[-1].take(hop, self._now_s, self._spoken_s)
        self._now_s += len(hop) / HEARING_RATE
        if np.sqrt((hop**2).mean()) > AUDIBLE:
            self._sounded_s = self._now_s

    def _is_at_endpoint(self):
        quiet_s = self._now_s - self._sounded_s + 1e-6
        if self._sounded_s <= self._settled_s or quiet_s < max(self._endpoint_s, _SHORTEST_PAUSE_S):
            return False
        return not any(
            word.start_s + _SHORTEST_PAUSE_S < arrival.reached_s < word.end_s
            for arrival in list(self._arrivals)[-1:]
            for word in arrival.clip.words
        )

    def _words(self, is_final):
        found, last = [], None
        until_s = self._now_s - (0 if is_final else _INTERIM_LAG_S)
        for arrival in self._arrivals:
            for index, word in enumerate(arrival.clip.words):
                share, start_s, end_s = arrival.share(word, self._settled_s, until_s)
                bare = word.text.rstrip(_MARKS)
                is_filler = bare in ("um", "uh") and self._query.get("filler_words") != "true"
                if share < (_CLIPPED if is_final else _WHOLE) or is_filler:
                    continue
                text = word.text if share >= _WHOLE else bare[: max(1, int(share * len(bare)))]
                found.append([text, start_s, end_s])
                last = arrival.clip, index, share >= _WHOLE
        if last:
            found[-1][0] = _ending(found[-1][0].rstrip(_MARKS), *last, is_final)
        return found

    def _result(self, *, is_final=False, speech_final=False, from_finalize=False):
        is_punctuated = "true" in (self._query.get("punctuate"), self._query.get("smart_format"))
        words = [
            {"word": (bare := text.rstrip(_MARKS).lower()), "confidence": 0.99}
            | {"punctuated_word": text if is_punctuated else bare}
            | {"start": round(float(start_s), 3), "end": round(float(end_s), 3)}
            for text, start_s, end_s in self._words(is_final)
        ]
        transcript = " ".join(word["punctuated_word"] for word in words)
        best = {"transcript": transcript, "confidence": 0.99, "words": words}
        model = {"name": "general", "version": "1", "arch": "nova-3"}
        result = {
            "type": "Results",
            "channel_index": [0, 1],
            "start": round(self._settled_s, 3),
            "duration": round(self._now_s - self._settled_s, 3),
            "is_final": is_final,
            "speech_final": speech_final,
            "from_finalize": from_finalize,
            "channel": {"alternatives": [best]},
            "metadata": {"request_id": "1", "model_uuid": "1", "model_info": model},
        }
        if is_final:
            self._settled_s = self._reported_s = self._now_s
        return result


def _ending(bare, clip, index, is_whole, is_final):
    """The last word of a result, with its mark."""
    word, from_end = clip.words[index], len(clip.words) - 1 - index
    if not is_final and spread(clip.number, 0.27 * from_end + 0.6) < _WRONG_IN_INTERIM:
        bare = bare[:-1] if len(bare) > 3 else bare + "n"
    own = next(each.text[-1] for each in clip.words[index:] if each.text[-1] in ".?!")
    if is_whole and word.text.endswith(own):
        odds = [(0.8, own), (0.85, ".")]
    elif is_whole and word.could_end:
        odds = [(0.7, own), (0.8, ",")]
    else:
        odds = [(0.15, "."), (0.3, ",")]
    lot = spread(clip.number, 0.414 * from_end + 0.1)
    return bare + next((mark for below, mark in odds if lot < below), "")
