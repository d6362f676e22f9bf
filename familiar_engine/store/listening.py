"""Since when each channel has been subscribed."""

from collections.abc import Collection
from datetime import datetime

from familiar_engine.store.database import timestamp
from familiar_engine.store.repository import Repository, transaction


class Listening(Repository):
    @transaction
    def follow(self, channel_ids: Collection[int], now: datetime) -> dict[int, datetime]:
        """Takes these as all that are subscribed now, and says since when each has been."""
        owner = self._familiar_id
        rows = self._db.execute(
            "SELECT channel_id, since FROM listening WHERE familiar_id = ?", [owner]
        )
        known = {channel_id: datetime.fromisoformat(since) for channel_id, since in rows}
        for gone in known.keys() - channel_ids:
            self._db.execute(
                "DELETE FROM listening WHERE familiar_id = ? AND channel_id = ?", [owner, gone]
            )
        for new in channel_ids - known.keys():
            self._insert(
                "listening", {"familiar_id": owner, "channel_id": new, "since": timestamp(now)}
            )
        return {channel_id: known.get(channel_id, now) for channel_id in channel_ids}
