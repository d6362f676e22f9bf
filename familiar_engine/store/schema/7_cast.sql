-- What a model's tools did to a sheet. The sheet's own file never holds any of it.
CREATE TABLE amendments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    familiar_id TEXT NOT NULL,
    entity_id INTEGER NOT NULL,
    at TEXT NOT NULL,
    -- A fact. The first is empty if one was added, and the second if one was removed.
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    place_id INTEGER NOT NULL,
    thread TEXT NOT NULL,
    -- A JSON list of the turns that were being answered.
    source_ids TEXT NOT NULL,
    is_undone INTEGER NOT NULL DEFAULT 0
);

-- What people did to an entity.
CREATE TABLE revisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    familiar_id TEXT NOT NULL,
    entity_id INTEGER NOT NULL,
    at TEXT NOT NULL,
    -- An author's slug, 'panel' or 'file'.
    made_by TEXT NOT NULL,
    -- The whole entity as JSON, which is null where there was none.
    before TEXT NOT NULL,
    after TEXT NOT NULL
);
CREATE INDEX revisions_of_entity ON revisions (familiar_id, entity_id, id);

-- An id is never given twice, or a reference to a deleted entity would come to name another.
CREATE TABLE entity_ids (familiar_id TEXT PRIMARY KEY, highest INTEGER NOT NULL) WITHOUT ROWID;
