"""Plays the scenes to whoever is on the line, and works out from the audio what happened."""

import asyncio
import math
import time
from dataclasses import dataclass, field
from itertools import pairwise

from familiar_engine.domain.speech import FRAME_S
from tests.benchmarks.latency.script import Scene, spread, words_of
from tests.benchmarks.latency.timeline import Event

_SILENCE_S = 0.2  # A shorter break is not falling silent.
_JITTER_S = 0.015
_LISTEN_S, _LONGEST_LISTEN_S = 0.7, 3
_PATIENCE_S, _EMBEDDED_PATIENCE_S = 5, 30
_GIVEN_UP_S = 2.5


@dataclass
class Turn:
    """One scene's outcome. None: it does not apply. Unanswered, it waited `response_ms` in vain."""

    scene: Scene
    is_answered: bool
    response_ms: float
    gaps_ms: float = 0
    silent_ms: float | None = None
    talked_over: bool = False
    stages_ms: tuple[float, ...] = ()
    model_calls: int | None = None
    heard_right: bool | None = None
    began_well: bool | None = None
    finished: bool | None = None
    trace: list[tuple[int, str, str]] = field(default_factory=list)

    @property
    def meter_ms(self):
        return sum(self.stages_ms) if self.stages_ms else None


class Conductor:
    """Without `providers` the replies are real speech, so any sound counts as the answer."""

    def __init__(self, room, providers):
        self._room, self._providers = room, providers

    async def play(self, scene, line, aside):
        """Returns while the reply still plays, unless there is an aside, so the next cuts in."""
        began = await self._say(line)
        ended = began + line.length_s
        if providers := self._providers:
            providers.model.expect(scene, began + line.words[-1].start_s)
            providers.speaker.expect(scene.reply)
        patience_s = _PATIENCE_S if providers else _EMBEDDED_PATIENCE_S
        await asyncio.sleep(ended - time.perf_counter())
        first = await _until(lambda: self._first_audio(ended), ended + patience_s)
        turn = Turn(scene, bool(first), (first.at - ended if first else patience_s) * 1000)
        notes = [Event(began, "speech begins", scene.text), Event(ended, "SPEECH ENDS")]
        notes += [
            Event(began + word.end_s, "pause", f"{following.start_s - word.end_s:.2f} s")
            for word, following in pairwise(line.words)
            if following.start_s - word.end_s > 0.08
        ]
        notes += self._judge_listening(turn, began, ended)
        if first:
            await self._listen(scene, first)
            notes += [Event(first.at, "FIRST AUDIO"), *self._judge_reply(turn, began, ended, first)]
        if aside:
            turn.finished = bool(first) and await self._finishes_despite(scene, aside, first, notes)
        events = sorted([*notes, *(providers.timeline.since(began) if providers else ())])
        turn.trace = [(round((at - ended) * 1000), what, detail) for at, what, detail in events]
        return turn

    async def _say(self, clip):
        began = await self._room.say(clip)
        if self._providers:
            self._providers.recogniser.expect(clip, began)
        return began

    def _frames(self, since, until=math.inf):
        return [frame for frame in self._room.frames[-2000:] if since <= frame.at < until]

    def _first_audio(self, ended):
        frames = [frame for frame in self._frames(ended) if frame.is_audible]
        if not self._providers:
            return frames[0] if frames else None
        # A codec blurs the first frame, so the second may vouch for it.
        pitch_hz = next(iter(self._providers.speaker.pitches.values()))
        for frame, following in pairwise(frames):
            if following.pitch_hz == pitch_hz and following.at - frame.at < _SILENCE_S:
                return frame
        return None

    async def _listen(self, scene, first):
        """Until the client holds the whole reply's audio, after which it need leave no gap."""
        await asyncio.sleep(first.at + _LISTEN_S + 0.2 * spread(scene.number) - time.perf_counter())
        providers = self._providers
        await _until(
            lambda: providers and not providers.speaker.unsent, first.at + _LONGEST_LISTEN_S
        )

    def _judge_listening(self, turn, began, ended):
        notes, quiet_from = [], began
        if self._frames(began - 2 * FRAME_S, began):
            for frame in self._frames(began - FRAME_S):
                if frame.at - quiet_from > _SILENCE_S:
                    break
                quiet_from = frame.at + FRAME_S
            turn.silent_ms = (quiet_from - began) * 1000
            notes.append(Event(quiet_from, "falls silent", f"after {turn.silent_ms:.0f} ms"))
        if over := [frame for frame in self._frames(quiet_from, ended) if frame.is_audible]:
            turn.talked_over = True
            notes.append(Event(over[0].at, "TALKS OVER THEM", f"for {len(over) * 20} ms"))
        return notes

    def _judge_reply(self, turn, began, ended, first):
        moments = [frame.at for frame in self._frames(first.at)]
        # A silence that has not ended yet is a gap too, unless real speech may have finished.
        moments += [time.perf_counter() - FRAME_S] if self._providers else []
        gaps = [(a, b - a - FRAME_S) for a, b in pairwise(moments) if b - a > FRAME_S + _JITTER_S]
        turn.gaps_ms = sum(length_s for _, length_s in gaps) * 1000
        turn.stages_ms = next((ms for at, ms in self._room.meters if at >= first.at), ())
        if self._providers:
            self._judge_requests(turn, self._providers.timeline.since(began), ended, first)
        return [Event(at, "gap", f"{length_s * 1000:.0f} ms") for at, length_s in gaps]

    def _judge_requests(self, turn, events, ended, first):
        requests = [event for event in events if event.what == "model request"]
        turn.model_calls = len(requests)
        turn.heard_right = any(e.at < first.at and e.detail == "with every word" for e in requests)
        pieces = [e.detail for e in events if e.what == "speech request" and e.at < first.at]
        openings = [piece for piece in pieces if turn.scene.reply.startswith(piece)]
        is_enough = openings and all(
            len(words_of(piece)) >= 4 or piece[-1] in ",;:.?!" for piece in openings
        )
        has_filler = not turn.talked_over and self._frames(ended, first.at - 2 * FRAME_S)
        turn.began_well = bool(is_enough and not has_filler)

    async def _finishes_despite(self, scene, aside, first, notes):
        """Whether every word of the reply is heard. A fresh reply in its place does not count."""
        began = await self._say(aside)
        ended, wanted = began + aside.length_s, set(self._providers.speaker.pitches.values())
        self._providers.model.expect(None, math.inf)

        def unheard():
            return wanted - {frame.pitch_hz for frame in self._frames(first.at)}

        def is_over():
            frames = self._frames(first.at)
            of_reply = [b for a, b in pairwise(frames) if a.pitch_hz == b.pitch_hz in wanted]
            quiet_s = time.perf_counter() - max(ended, of_reply[-1].at)
            is_replaced = frames[-1].at - of_reply[-1].at > _GIVEN_UP_S / 2 and self._frames(
                frames[-1].at - 0.5, frames[-1].at - 0.4
            )
            return is_replaced or quiet_s > (_GIVEN_UP_S if unheard() else _SILENCE_S)

        await asyncio.sleep(ended - time.perf_counter())
        await _until(is_over, ended + 10)
        notes += [Event(began, f"{scene.aside} begins"), Event(ended, f"{scene.aside} ends")]
        notes += [
            Event(a.at + FRAME_S, "breaks off", f"for {(b.at - a.at - FRAME_S) * 1000:.0f} ms")
            for a, b in pairwise(self._frames(began))
            if b.at - a.at > 3 * FRAME_S
        ]
        return not unheard()


async def _until(condition, deadline):
    while not (result := condition()) and time.perf_counter() < deadline:
        await asyncio.sleep(0.05)
    return result
