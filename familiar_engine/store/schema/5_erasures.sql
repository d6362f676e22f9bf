-- What has been erased, by ids alone: a person, a whole place, or one message in a place.
-- With none of them, a row is an edit, and is kept only until its traces are gone.
CREATE TABLE erasures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    familiar_id TEXT NOT NULL,
    at TEXT NOT NULL,
    -- A slug can spell a name, so only its SHA-256 is kept once the erasure is finished.
    speaker TEXT,
    speaker_digest TEXT,
    place_id INTEGER,
    platform_id TEXT,
    -- Whether the person asked for it themselves.
    own_request INTEGER NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX erasures_unfinished ON erasures (familiar_id) WHERE NOT finished;
