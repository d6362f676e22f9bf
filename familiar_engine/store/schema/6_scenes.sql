-- A room's window holds only the turns that stand after this position and id.
CREATE TABLE scenes (
    familiar_id TEXT NOT NULL,
    place_id INTEGER NOT NULL,
    thread TEXT NOT NULL,
    after_position INTEGER NOT NULL,
    after_id INTEGER NOT NULL,
    PRIMARY KEY (familiar_id, place_id, thread)
) WITHOUT ROWID;
