"""Ids that look like Discord's and are the same on every run."""

from datetime import UTC, datetime, timedelta
from itertools import count

DISCORD_EPOCH = datetime(2015, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
TIME_SHIFT = 22
WORKER_ONE = 1 << 17


def snowflakes(starting_at):
    start_ms = (starting_at - DISCORD_EPOCH) // MILLISECOND
    for serial in count(1):
        # The low bits are set so that an id which passes through a float comes out wrong.
        yield (start_ms + serial) << TIME_SHIFT | WORKER_ONE | (serial % 63 + 1)


def timestamp_of(snowflake):
    return (DISCORD_EPOCH + (snowflake >> TIME_SHIFT) * MILLISECOND).isoformat()
