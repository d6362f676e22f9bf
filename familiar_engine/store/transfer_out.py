"""Hands out the history a page at a time, so that a running familiar never waits for it."""

import json
from collections.abc import AsyncIterator

from familiar_engine.domain.chat import Mode, Place
from familiar_engine.store.repository import Repository, transaction
from familiar_engine.store.transfer_in import OWN_ID, Entry
from familiar_engine.store.turns import turn_from

_PAGE = 1000
_ID = f"coalesce((SELECT min(platform_id) FROM platform_messages WHERE turn_id = id), {OWN_ID})"
_SHOWN = "familiar_id = :owner AND place_id = :place AND state != 'held'"


class Outflow(Repository):
    """What is held has not been let in, and stays behind."""

    @transaction
    def count(self, place: Place) -> dict[str, int]:
        """How many turns each of its threads has."""
        sql = f"SELECT thread, count(*) FROM turns WHERE {_SHOWN} GROUP BY thread"
        return dict(self._db.execute(sql, {"owner": self._familiar_id, "place": place.id}))

    async def pages(self, place: Place, thread: str) -> AsyncIterator[list[Entry]]:
        after = (-(2**63), 0)
        while True:
            entries, after = await self._page(place, thread, after)
            if not entries:
                return
            yield entries

    @transaction
    def _page(
        self, place: Place, thread: str, after: tuple[int, int]
    ) -> tuple[list[Entry], tuple[int, int]]:
        rows = self._db.query(
            f"""
            SELECT *, {_ID} AS platform_id,
                (SELECT json_group_array(platform_id) FROM platform_messages
                 WHERE turn_id = id) AS ids,
                (SELECT json_group_array({_ID}) FROM answers JOIN turns ON id = answered_id
                 WHERE reply_id = shown.id) AS answers
            FROM (
                SELECT * FROM turns WHERE {_SHOWN} AND thread = :thread
                AND (position, id) > (:position, :id) ORDER BY position, id LIMIT {_PAGE}
            ) AS shown ORDER BY position, id
            """,
            {"owner": self._familiar_id, "place": place.id, "thread": thread}
            | {"position": after[0], "id": after[1]},
        )
        entries = []
        for row in rows:
            turn, own_id = turn_from(row), row["platform_id"]
            more_ids = tuple(each for each in json.loads(row["ids"]) if each != own_id)
            answers = None if turn.author else tuple(sorted(json.loads(row["answers"])))
            said = (turn.author, turn.text, turn.at, thread, Mode(row["mode"]), turn.position)
            entries.append(Entry(own_id, place, *said, more_ids, answers))
            after = turn.order
        return entries, after
