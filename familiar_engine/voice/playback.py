"""Audio on its way out, with a record of which words have been heard."""

import asyncio
import re
import threading
from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from familiar_engine.domain.speech import SPEAKING_RATE, SPOKEN_FRAME_BYTES, WordMark

_REST_OF_WORD = re.compile(r"\S*")
_QUIET_SAMPLE = 64  # About -54 dBFS.
_LONGEST_LEAD_IN_BYTES = SPEAKING_RATE  # Half a second.


class Playback:
    """Filled on the event loop, and read from a line's thread."""

    def __init__(self, on_first_frame: Callable[[], None] = lambda: None) -> None:
        """`on_first_frame` is called on the line's thread."""
        self.finished = asyncio.Event()
        self.text = ""
        self._on_first_frame = on_first_frame
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._audio = bytearray()
        self._words: list[tuple[int, int]] = []  # Where each starts: in the audio, in the text.
        self._piece = (0, 0)
        self._position = 0
        self._furthest = 0
        self._is_paused = False
        self._is_complete = False

    @property
    def has_started(self) -> bool:
        return self._furthest > 0

    @property
    def seconds_ahead(self) -> float:
        return (len(self._audio) - self._position) / 2 / SPEAKING_RATE

    @property
    def heard(self) -> str:
        """The text up to the end of the last word that it has begun."""
        if self.finished.is_set() and self.has_started:
            return self.text
        return self._text_before(self._furthest)

    def begin_piece(self, text: str) -> None:
        self.text += " " if self.text else ""
        self._piece = len(self._audio), len(self.text)
        self._words.append(self._piece)
        self.text += text

    def extend_piece(self, text: str) -> None:
        self.text = (self.text + text).rstrip()

    def add(self, sound: bytes | WordMark) -> None:
        if isinstance(sound, WordMark):
            audio_start, text_start = self._piece
            position = audio_start + 2 * round(sound.start_s * SPEAKING_RATE)
            self._words.append((position, text_start + sound.offset))
        else:
            with self._lock:
                self._audio += sound

    def forget_unsaid(self) -> None:
        """Takes back the words whose audio never came."""
        self.text = self._text_before(len(self._audio))

    def complete(self) -> None:
        """No more is coming."""
        with self._lock:
            self._is_complete = True
            if self._position >= len(self._audio):
                self.finished.set()

    def pause(self) -> None:
        """Falls silent, and will go on from the start of the word that it was saying."""
        with self._lock:
            if not self._is_paused and (begun := bisect_left(self._words, (self._position, 0))):
                self._position = self._words[begun - 1][0]
            self._is_paused = True

    def resume(self) -> None:
        self._is_paused = False

    @property
    def is_about_to_speak(self) -> bool:
        return not self.finished.is_set()

    def read(self) -> bytes | None:
        with self._lock:
            if not self._furthest and not self._is_paused:
                self._position = self._end_of_lead_in()
            frame = self._audio[self._position : self._position + SPOKEN_FRAME_BYTES]
            is_ready = len(frame) == SPOKEN_FRAME_BYTES or (frame and self._is_complete)
            if self._is_paused or not is_ready:
                return None
            if not self._furthest:
                self._on_first_frame()
            self._position += len(frame)
            self._furthest = max(self._furthest, self._position)
            if self._is_complete and self._position >= len(self._audio):
                self._loop.call_soon_threadsafe(self.finished.set)
            return bytes(frame.ljust(SPOKEN_FRAME_BYTES, b"\0"))

    def _end_of_lead_in(self) -> int:
        """Many voices open with silence, which would only add to the wait."""
        opening = np.frombuffer(self._audio[:_LONGEST_LEAD_IN_BYTES], np.int16)
        sounding = np.flatnonzero((opening > _QUIET_SAMPLE) | (opening < -_QUIET_SAMPLE))
        first = int(sounding[0]) if sounding.size else len(opening) - 1
        # In whole frames, so that the first word keeps its soft beginning.
        return 2 * max(first, 0) // SPOKEN_FRAME_BYTES * SPOKEN_FRAME_BYTES

    def _text_before(self, position: int) -> str:
        begun = bisect_left(self._words, (position, 0))
        if not begun:
            return ""
        start = self._words[begun - 1][1]
        # Some scripts have no spaces, so a word also ends where the next is marked.
        following = next((at for _, at in self._words[begun:] if at > start), len(self.text))
        word = _REST_OF_WORD.match(self.text, start, following)
        return self.text[: word.end() if word else start]
