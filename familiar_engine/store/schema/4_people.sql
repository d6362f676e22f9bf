CREATE INDEX turns_by_speaker ON turns (speaker, familiar_id) WHERE speaker IS NOT NULL;
-- Every name that stands on a turn. The triggers keep it, so that nothing scans `turns` for it.
CREATE TABLE speaker_names (
    speaker TEXT NOT NULL,
    place_id INTEGER NOT NULL,
    thread TEXT NOT NULL,
    username TEXT NOT NULL,
    display_name TEXT NOT NULL,
    user_id TEXT NOT NULL,
    turn_count INTEGER NOT NULL,
    last_position INTEGER NOT NULL,
    last_turn_id INTEGER NOT NULL,
    PRIMARY KEY (speaker, place_id, thread, username, display_name)
) WITHOUT ROWID;
CREATE TRIGGER speaker_names_add AFTER INSERT ON turns WHEN new.speaker IS NOT NULL BEGIN
    INSERT INTO speaker_names VALUES (
        new.speaker, new.place_id, new.thread,
        coalesce(new.author_username, ''), coalesce(new.author_display_name, ''),
        coalesce(new.author_user_id, ''), 1, new.position, new.id
    ) ON CONFLICT (speaker, place_id, thread, username, display_name) DO UPDATE SET
        turn_count = turn_count + 1,
        last_position = max(last_position, new.position),
        last_turn_id = new.id;
END;
CREATE TRIGGER speaker_names_remove AFTER DELETE ON turns WHEN old.speaker IS NOT NULL BEGIN
    UPDATE speaker_names SET turn_count = turn_count - 1
    WHERE speaker = old.speaker AND place_id = old.place_id AND thread = old.thread
        AND username = coalesce(old.author_username, '')
        AND display_name = coalesce(old.author_display_name, '');
    DELETE FROM speaker_names
    WHERE speaker = old.speaker AND place_id = old.place_id AND turn_count = 0;
END;
-- What each file under memory/ was last given, which tells a deleted line from an unwritten one.
CREATE TABLE memory_files (
    subject TEXT PRIMARY KEY,
    -- It showed every current memory of its subject up to this id.
    shown_through INTEGER NOT NULL,
    -- Digests: of the title that it was created with, and of each of the operator's paragraphs.
    title TEXT NOT NULL,
    notes TEXT NOT NULL
) WITHOUT ROWID;
-- Written into those files, so that another history's numbers are not taken for ours.
CREATE TABLE memory_files_key (key TEXT NOT NULL);
INSERT INTO memory_files_key VALUES (lower(hex(randomblob(3))));
