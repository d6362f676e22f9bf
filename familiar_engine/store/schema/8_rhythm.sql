-- What the familiar has set for itself. It rings in the room where it was set.
CREATE TABLE alarms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    familiar_id TEXT NOT NULL,
    place_id INTEGER NOT NULL,
    thread TEXT NOT NULL,
    text TEXT NOT NULL,
    -- One of the two is null.
    cron TEXT,
    fire_at TEXT,
    -- The turns that it was set in answer to, as JSON, and the platform that they came by.
    source_ids TEXT NOT NULL,
    via TEXT NOT NULL,
    -- A cancelled one is kept, so that the operator can bring it back.
    is_on INTEGER NOT NULL DEFAULT 1
);
-- Each schedule and alarm has been dealt with up to `settled_to`, while its times were `timing`.
CREATE TABLE timer_marks (
    familiar_id TEXT NOT NULL,
    key TEXT NOT NULL,
    timing TEXT NOT NULL,
    settled_to TEXT NOT NULL,
    outcome TEXT NOT NULL,
    PRIMARY KEY (familiar_id, key)
) WITHOUT ROWID;
-- The last time that it was put to sleep or woken by hand.
CREATE TABLE sleep_by_hand (
    familiar_id TEXT PRIMARY KEY,
    is_asleep INTEGER NOT NULL,
    at TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE speech_use (
    familiar_id TEXT NOT NULL,
    at TEXT NOT NULL,
    provider TEXT NOT NULL,
    -- Seconds heard or characters spoken.
    amount REAL NOT NULL,
    -- Null when the price is unknown.
    cost_usd REAL
);
CREATE INDEX speech_use_by_time ON speech_use (familiar_id, at);
-- What the familiar has changed about itself. No row holds words from a conversation.
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    familiar_id TEXT NOT NULL,
    at TEXT NOT NULL,
    place_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    summary TEXT NOT NULL,
    -- Both as JSON: what its kind needs in order to undo it, and the turns that led to it.
    details TEXT NOT NULL,
    source_ids TEXT NOT NULL,
    is_undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX changes_by_time ON changes (familiar_id, at);
