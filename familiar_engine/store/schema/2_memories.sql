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
    retired_by TEXT,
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
-- The writer's watermark is a set of turns, since one that was held or is edited comes late.
CREATE TABLE unread_turns (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id INTEGER NOT NULL UNIQUE REFERENCES turns (id) ON DELETE CASCADE,
    place_id INTEGER NOT NULL,
    thread TEXT NOT NULL,
    position INTEGER NOT NULL,
    -- How many passes that held it have failed.
    failures INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX unread_turns_by_room ON unread_turns (place_id, thread, position, turn_id);
CREATE TRIGGER unread_when_added AFTER INSERT ON turns
WHEN new.state NOT IN ('arrived', 'held', 'imported')
BEGIN
    INSERT INTO unread_turns (turn_id, place_id, thread, position)
    VALUES (new.id, new.place_id, new.thread, new.position);
END;
CREATE TRIGGER unread_when_let_in_or_edited AFTER UPDATE OF state, text ON turns
WHEN new.state NOT IN ('arrived', 'held', 'imported')
    AND (old.state IN ('arrived', 'held') OR old.text != new.text)
BEGIN
    INSERT OR IGNORE INTO unread_turns (turn_id, place_id, thread, position)
    VALUES (new.id, new.place_id, new.thread, new.position);
END;
CREATE TRIGGER not_unread_when_held AFTER UPDATE OF state ON turns
WHEN new.state = 'held'
BEGIN
    DELETE FROM unread_turns WHERE turn_id = new.id;
END;
-- Turns on which the model kept failing, even alone. They wait for the operator to ask.
CREATE TABLE set_aside_turns (
    turn_id INTEGER PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE
);
-- A rebuild retires each of these once its turns have been read again, and no sooner.
CREATE TABLE outdated_memories (
    memory_id INTEGER PRIMARY KEY REFERENCES memories (id) ON DELETE CASCADE
);
-- Each row is its own watermark, so deleting one starts that summary afresh.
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
