-- The search index. All of it can be made again from turns and memories, and the triggers keep
-- it true to them, whoever writes to those.
CREATE TABLE search_state (
    -- The embedding model, and how many there have been.
    model TEXT NOT NULL,
    generation INTEGER NOT NULL,
    memory_changes INTEGER NOT NULL,
    -- How many turns have left search_terms since it was last rewritten without them.
    remnants INTEGER NOT NULL
);
INSERT INTO search_state VALUES ('', 0, 0, 0);
CREATE TABLE search_rooms (
    number INTEGER PRIMARY KEY,
    familiar_id TEXT NOT NULL,
    place_id INTEGER NOT NULL,
    thread TEXT NOT NULL,
    turns INTEGER NOT NULL,
    UNIQUE (familiar_id, place_id, thread)
);
-- Turns that are still to be indexed.
CREATE TABLE search_queue (turn_id INTEGER PRIMARY KEY);
INSERT INTO search_queue SELECT id FROM turns WHERE state != 'held';
CREATE TABLE search_turns (
    turn_id INTEGER PRIMARY KEY,
    room INTEGER NOT NULL,
    -- Hashed. Those after a | stand only in the turn's questions.
    terms TEXT NOT NULL,
    traits INTEGER NOT NULL,
    -- The vector counts only if this is search_state's generation.
    generation INTEGER NOT NULL,
    vector BLOB
);
CREATE INDEX search_turns_by_generation ON search_turns (generation);
-- A rowid is a turn's id and its room's number, so that a match needs no join to be filtered.
CREATE VIRTUAL TABLE search_terms USING fts5 (
    terms, content = '', detail = none, columnsize = 0, tokenize = ascii
);
-- Left to itself, FTS5 merges hundreds of pages inside one write. The indexer does it in steps.
INSERT INTO search_terms (search_terms, rank)
    VALUES ('automerge', 0), ('crisismerge', 500), ('usermerge', 2);
-- Of memories and passages, under a digest of the model's name and their text.
CREATE TABLE search_vectors (digest TEXT PRIMARY KEY, vector BLOB NOT NULL);

CREATE TRIGGER search_turn_added AFTER INSERT ON turns WHEN new.state != 'held' BEGIN
    INSERT INTO search_queue VALUES (new.id);
END;
CREATE TRIGGER search_turn_changed AFTER UPDATE ON turns
WHEN (old.text, old.place_id, old.thread, old.speaker, old.at, old.state = 'held')
    IS NOT (new.text, new.place_id, new.thread, new.speaker, new.at, new.state = 'held') BEGIN
    DELETE FROM search_turns WHERE turn_id = old.id;
    DELETE FROM search_queue WHERE turn_id = old.id;
    INSERT INTO search_queue SELECT new.id WHERE new.state != 'held';
END;
CREATE TRIGGER search_turn_erased AFTER DELETE ON turns BEGIN
    DELETE FROM search_turns WHERE turn_id = old.id;
    DELETE FROM search_queue WHERE turn_id = old.id;
END;
-- A rebuild blanks the terms first, since it cannot trust search_terms to hold them.
CREATE TRIGGER search_terms_dropped AFTER DELETE ON search_turns WHEN old.terms != '' BEGIN
    INSERT INTO search_terms (search_terms, rowid, terms)
        VALUES ('delete', old.turn_id << 20 | old.room, old.terms);
    UPDATE search_rooms SET turns = turns - 1 WHERE number = old.room;
    UPDATE search_state SET remnants = remnants + 1;
END;
CREATE TRIGGER search_memory_added AFTER INSERT ON memories BEGIN
    UPDATE search_state SET memory_changes = memory_changes + 1;
END;
CREATE TRIGGER search_memory_changed AFTER UPDATE ON memories BEGIN
    UPDATE search_state SET memory_changes = memory_changes + 1;
END;
CREATE TRIGGER search_memory_erased AFTER DELETE ON memories BEGIN
    UPDATE search_state SET memory_changes = memory_changes + 1;
END;
