CREATE TABLE places (
    familiar_id TEXT NOT NULL,
    id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    server_id INTEGER,
    server_name TEXT NOT NULL,
    parent_id INTEGER,
    parent_name TEXT NOT NULL,
    -- Who can read it, as JSON. Null if that is not known: it then keeps to itself.
    readers TEXT,
    standing TEXT,
    asked_by TEXT,
    PRIMARY KEY (familiar_id, id)
);
CREATE TABLE turns (
    -- Never reused, so that whatever cites an erased turn cites nothing.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    familiar_id TEXT NOT NULL,
    place_id INTEGER NOT NULL,
    -- A separate line of history within a place. A Discord thread is a place of its own.
    thread TEXT NOT NULL DEFAULT '',
    -- The author's slug, with their names at the time; null for the familiar.
    speaker TEXT,
    author_platform TEXT,
    author_user_id TEXT,
    author_username TEXT,
    author_display_name TEXT,
    text TEXT NOT NULL,
    at TEXT NOT NULL,
    -- Orders a room's turns, with id after it: about `at` in milliseconds, so that an older log
    -- can be imported behind what is here.
    position INTEGER NOT NULL,
    mode TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    FOREIGN KEY (familiar_id, place_id) REFERENCES places (familiar_id, id)
);
CREATE INDEX turns_by_place ON turns (familiar_id, place_id, thread, position);
CREATE INDEX turns_open ON turns (familiar_id, place_id, id)
    WHERE state IN ('arrived', 'held', 'due', 'failed');
-- A long reply is several messages on its platform.
CREATE TABLE platform_messages (
    turn_id INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    platform_id TEXT NOT NULL,
    PRIMARY KEY (turn_id, platform_id)
) WITHOUT ROWID;
CREATE INDEX platform_messages_by_id ON platform_messages (platform_id);
CREATE TABLE answers (
    reply_id INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    answered_id INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    PRIMARY KEY (reply_id, answered_id)
) WITHOUT ROWID;
CREATE INDEX answers_by_answered ON answers (answered_id);
CREATE TABLE last_prompts (
    familiar_id TEXT NOT NULL,
    place_id INTEGER NOT NULL,
    -- As JSON: its messages, what each layer held, and how each side pass went.
    prompt TEXT NOT NULL,
    PRIMARY KEY (familiar_id, place_id)
);
-- People who have asked not to be heard in calls.
CREATE TABLE unheard (
    familiar_id TEXT NOT NULL,
    speaker TEXT NOT NULL,
    PRIMARY KEY (familiar_id, speaker)
) WITHOUT ROWID;
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    familiar_id TEXT NOT NULL,
    slot TEXT NOT NULL,
    model TEXT NOT NULL,
    place_id INTEGER,
    started_at TEXT NOT NULL,
    first_token_ms REAL,
    total_ms REAL NOT NULL,
    prompt_tokens INTEGER,
    cached_tokens INTEGER,
    completion_tokens INTEGER,
    -- Null when the price is unknown.
    cost_usd REAL,
    failure TEXT NOT NULL
);
CREATE INDEX calls_by_time ON calls (familiar_id, started_at);
