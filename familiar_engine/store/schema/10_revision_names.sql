-- Someone who has only given commands has no name in `speaker_names`.
ALTER TABLE revisions ADD COLUMN maker_name TEXT NOT NULL DEFAULT '';
