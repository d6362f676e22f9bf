"""The names that people have spoken under."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from sqlite_utils import Database

from familiar_engine.domain.chat import Room


class Naming(NamedTuple):
    slug: str
    user_id: str
    username: str
    display_name: str


def names_in(db: Database) -> dict[Naming, str]:
    """The one most lately used comes last. Each has its rooms, packed for `uses_of`."""
    rows = db.execute(
        "SELECT speaker, user_id, username, display_name,"
        " json_group_array(json_array(last_position, last_turn_id, place_id, thread))"
        " FROM speaker_names GROUP BY speaker, user_id, username, display_name"
        " ORDER BY max(last_position), max(last_turn_id)"
    )
    return {Naming(*naming): rooms for *naming, rooms in rows}


def uses_of(packed: Mapping[Naming, str]) -> list[tuple[Room, Naming]]:
    """Where each name was used, the latest last."""
    uses = sorted((use, name) for name, rooms in packed.items() for use in json.loads(rooms))
    return [(Room(place_id, thread), name) for (_, _, place_id, thread), name in uses]
