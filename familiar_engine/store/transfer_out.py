"""Hands out the history a page at a time, so that a running familiar never waits for it."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from familiar_engine.domain.chat import Place
from familiar_engine.store.repository import Repository, transaction
from familiar_engine.store.transfer_in import OWN_ID

_PAGE = 1000
_ID = f"coalesce((SELECT min(platform_id) FROM platform_messages WHERE turn_id = id), {OWN_ID})"
_SHOWN = "familiar_id = :owner AND place_id = :place AND state != 'held'"


class Stored(NamedTuple):
    """A turn as its row has it. To make a `Turn` of each would double the time of an export."""

    position: int
    number: int
    id: str
    at: str
    text: str
    mode: str
    # JSON lists. Only a reply has the second.
    ids: str
    answers: str | None
    # All None for the familiar.
    platform: str | None
    user_id: str | None
    username: str | None
    display_name: str | None


class Outflow(Repository):
    """What is held has not been let in, and stays behind."""

    @transaction
    def count(self, place: Place) -> dict[str, int]:
        """How many turns each of its threads has."""
        sql = f"SELECT thread, count(*) FROM turns WHERE {_SHOWN} GROUP BY thread"
        return dict(self._db.execute(sql, {"owner": self._familiar_id, "place": place.id}))

    async def pages(self, place: Place, thread: str) -> AsyncIterator[list[Stored]]:
        after = (-(2**63), 0)
        while page := await self._page(place, thread, after):
            yield page
            after = page[-1].position, page[-1].number

    @transaction
    def _page(self, place: Place, thread: str, after: tuple[int, int]) -> list[Stored]:
        rows = self._db.execute(
            f"""
            SELECT position, id, {_ID}, at, text, mode,
                (SELECT json_group_array(platform_id) FROM platform_messages WHERE turn_id = id),
                CASE WHEN speaker IS NULL THEN (
                    SELECT json_group_array({_ID}) FROM answers JOIN turns ON id = answered_id
                    WHERE reply_id = shown.id
                ) END,
                author_platform, author_user_id, author_username, author_display_name
            FROM turns AS shown WHERE {_SHOWN} AND thread = :thread
            AND (position, id) > (:position, :id) ORDER BY position, id LIMIT {_PAGE}
            """,
            {"owner": self._familiar_id, "place": place.id, "thread": thread}
            | {"position": after[0], "id": after[1]},
        )
        return list(map(Stored._make, rows))
