-- Rows are added and retired, never rewritten. Only an erasure deletes one.
CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    familiar_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    text TEXT NOT NULL,
    -- Where it came from, as JSON: [[place id, thread], ...].
    rooms TEXT NOT NULL,
    importance INTEGER NOT NULL,
    written_by TEXT NOT NULL,
    valid_from TEXT NOT NULL,
    valid_to TEXT,
    recorded_at TEXT NOT NULL,
    retired_at TEXT,
    replaced_by INTEGER REFERENCES memories (id) ON DELETE SET NULL
);
CREATE INDEX memories_by_subject ON memories (familiar_id, subject);
CREATE INDEX memories_by_successor ON memories (replaced_by) WHERE replaced_by IS NOT NULL;
-- A turn cannot be deleted while a memory cites it: the memory must go first.
CREATE TABLE memory_sources (
    memory_id INTEGER NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    turn_id INTEGER NOT NULL REFERENCES turns (id),
    PRIMARY KEY (memory_id, turn_id)
) WITHOUT ROWID;
CREATE INDEX memory_sources_by_turn ON memory_sources (turn_id);
CREATE TABLE summaries (
    familiar_id TEXT NOT NULL,
    place_id INTEGER NOT NULL,
    thread TEXT NOT NULL,
    span TEXT NOT NULL,
    text TEXT NOT NULL,
    last_turn_id INTEGER NOT NULL,
    last_turn_at TEXT NOT NULL,
    PRIMARY KEY (familiar_id, place_id, thread, span)
);
