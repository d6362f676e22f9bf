"""Discord's limit on how fast a bot may send messages to one channel."""

import math
import time

MESSAGES_PER_WINDOW = 5


class RateLimit:
    # Real time, whatever the stand-in's clock says, because clients really sleep on the headers.

    def __init__(self):
        self._remaining = 0
        self._resets_at = -math.inf

    @property
    def reset_after_s(self):
        # Rounded up, so that a client which waits exactly this long is not refused.
        return max(0, math.ceil((self._resets_at - time.monotonic()) * 1000) / 1000)

    def admit(self, window_s):
        now = time.monotonic()
        if now >= self._resets_at:
            self._remaining = MESSAGES_PER_WINDOW
            self._resets_at = now + window_s
        if not self._remaining:
            return False
        self._remaining -= 1
        return True

    def headers(self):
        return {
            "X-RateLimit-Bucket": "create-message",
            "X-RateLimit-Limit": str(MESSAGES_PER_WINDOW),
            "X-RateLimit-Remaining": str(self._remaining),
            "X-RateLimit-Reset": f"{time.time() + self.reset_after_s:.3f}",
            "X-RateLimit-Reset-After": f"{self.reset_after_s:.3f}",
        }
