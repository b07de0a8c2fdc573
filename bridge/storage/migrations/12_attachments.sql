-- The turn that each stored attachment was read for. A file with no row here is only on its way to a chat.
-- These are not columns of `files`, since SQLite would copy a whole file to set one.
CREATE TABLE attachments (
    file TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    conversation TEXT NOT NULL,
    turn_id TEXT NOT NULL,
    origin TEXT,  -- a digest of where the platform keeps it
    cut_at INTEGER  -- how many characters of a document were read, if not all
);

CREATE INDEX attachments_of_conversation ON attachments (conversation, origin);

INSERT INTO attachments (file, person, conversation, turn_id)
    SELECT files.id, files.person, turns.conversation, turns.id
    FROM files JOIN turns ON turns.id = substr(files.id, 1, 12) WHERE substr(files.id, 13, 1) = 'f';

CREATE INDEX files_by_size ON files (person, created_at, id, (length(data)));

DROP INDEX relayed_files;
