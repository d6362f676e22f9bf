-- Since when each channel has been subscribed. Catching up reads nothing from before that.
CREATE TABLE listening (
    familiar_id TEXT NOT NULL,
    channel_id INTEGER NOT NULL,
    since TEXT NOT NULL,
    PRIMARY KEY (familiar_id, channel_id)
) WITHOUT ROWID;
