"""Words a stored turn as one line of a chat log."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache

from familiar_engine.domain.chat import SPOKEN, Place
from familiar_engine.domain.unplatformed import place_numbered
from familiar_engine.store.transfer_out import Stored
from familiar_engine.store.turns import position_of
from familiar_engine.transfer.log_format import is_open

_as_json = json.JSONEncoder(ensure_ascii=False).encode


class LineWriter:
    """Who speaks, and where, repeats from line to line, so each is put into JSON once.

    Both come in two parts, so that a line begins with the keys that an import needs.
    """

    def __init__(self, own_name: str, redact: Callable[[str], str]) -> None:
        self._own_name = own_name
        self._redact = redact
        self._known_author = lru_cache(maxsize=20_000)(self._author)

    def lines(self, place: Place, thread: str, turns: list[Stored]) -> Iterator[str]:
        """Each says who could read it, so that no selection of lines widens an audience."""
        channel, of_place = self._place(place, thread)
        for turn in turns:
            author, of_author = self._known_author(
                turn.platform, turn.user_id, turn.username, turn.display_name
            )
            yield (
                f'{{"id": {self._value(turn.id)}{channel}{author}, "time": "{turn.at}"'
                f', "text": {self._value(turn.text)}{of_author}{of_place}'
                f', "mode": "{turn.mode}"{self._rare_keys(turn)}}}\n'
            )

    def _place(self, place: Place, thread: str) -> tuple[str, str]:
        plain = place_numbered(place.id, place.server_id)
        return self._keys(channel=place.id, server=place.server_id), self._keys(
            restricted=(place.server_id is not None and not is_open(place)) or None,
            spoken=thread == SPOKEN or None,
            route_thread=None if thread == SPOKEN else thread or None,
            channel_kind=place.kind.value if place.kind is not plain.kind else None,
            channel_name=place.name if place.name != plain.name else None,
            server_name=place.server_name if place.server_name != plain.server_name else None,
            parent=place.parent_id,
            parent_name=place.parent_name or None,
        )

    def _author(
        self, platform: str | None, user_id: str | None, username: str | None, shown: str | None
    ) -> tuple[str, str]:
        if platform is None:
            return self._keys(author=self._own_name), self._keys(own=True)
        return self._keys(author=shown or username or user_id), self._keys(
            author_platform=platform, author_id=user_id, username=username if shown else None
        )

    def _rare_keys(self, turn: Stored) -> str:
        keys = ""
        if turn.position != position_of(datetime.fromisoformat(turn.at)):
            keys += self._keys(position=turn.position)
        if "," in turn.ids:
            more_ids = [each for each in json.loads(turn.ids) if each != turn.id]
            keys += self._keys(more_ids=more_ids or None)
        if turn.answers:
            keys += self._keys(answers=sorted(json.loads(turn.answers)))
        return keys

    def _keys(self, **values: object) -> str:
        given = (item for item in values.items() if item[1] is not None)
        return "".join(f', "{key}": {self._value(value)}' for key, value in given)

    def _value(self, value: object) -> str:
        value = self._redact(value) if isinstance(value, str) else value
        text = _as_json(value)
        # Escaped, nothing in it can steer a terminal or be taken for the end of a line.
        return text if text.isprintable() else json.dumps(value)
