-- A snapshot is all of its conversation's rows, in order: a turn adds one, and a rewrite replaces them all.
ALTER TABLE snapshots RENAME TO whole_snapshots;

CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    version INTEGER NOT NULL,  -- of the JSON in `messages`
    turn_index INTEGER NOT NULL,
    partial_tool_use TEXT,
    saved_at DOUBLE PRECISION NOT NULL,
    messages BLOB NOT NULL
);

INSERT INTO snapshots (conversation, version, turn_index, partial_tool_use, saved_at, messages)
    SELECT conversation, 1, turn_index, partial_tool_use, saved_at, messages FROM whole_snapshots;

DROP TABLE whole_snapshots;

CREATE INDEX snapshots_of_conversation ON snapshots (conversation, id);

ALTER TABLE transcript ADD message_id TEXT;

-- SQLite would have to copy a table to add a constraint by itself, so each state's rides on a new column.

-- Of the JSON in `checkpoint`.
ALTER TABLE turns ADD version INTEGER NOT NULL DEFAULT 1
    CONSTRAINT turn_state CHECK (state IN ('running', 'paused', 'asking', 'finished'));

-- The code behind an ignored event's `reason`.
ALTER TABLE inbox ADD refusal TEXT
    CONSTRAINT inbox_state CHECK (state IN ('waiting', 'control', 'overheard', 'taken', 'done', 'ignored'));

UPDATE inbox SET refusal = 'quota' WHERE kind = 'reminder' AND reason LIKE 'over the budget%';

-- What a parcel shows: for a reply its turn's id, or an id that a feature gave it.
ALTER TABLE outbox ADD subject TEXT
    CONSTRAINT parcel_state CHECK (state IN ('pending', 'sent', 'failed', 'resent'));

UPDATE outbox SET subject = turn_id WHERE state = 'pending' AND nonce = turn_id || '0';

UPDATE outbox SET subject = substr(nonce, 1, 12)
    WHERE turn_id IS NULL AND substr(nonce, 1, 12) IN (SELECT id FROM relayed UNION SELECT carrier FROM relayed);

UPDATE outbox SET payload = replace(payload, '"fetch":{', '"extra":{') WHERE state = 'pending' AND kind = 'fetch';

CREATE TABLE feature_migrations (
    feature TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (feature, version)
);
