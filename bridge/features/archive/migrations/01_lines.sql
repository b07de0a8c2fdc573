-- What admitted people said in a group, but not to the bot. All the rest is in the transcript.
CREATE TABLE overheard_lines (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    chat TEXT NOT NULL,
    message_id TEXT NOT NULL,
    source TEXT NOT NULL UNIQUE,  -- the message's label
    person TEXT NOT NULL,
    account TEXT NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL,
    enclosed TEXT NOT NULL,  -- its forwards and the names of its attachments, which follow the text
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX overheard_lines_of_conversation ON overheard_lines (conversation, id);

-- A conversation's rows in a table have their terms in the index, up to the id `through`.
CREATE TABLE indexed_rows (
    conversation TEXT NOT NULL,
    shelf TEXT NOT NULL,  -- the table
    through INTEGER NOT NULL,
    PRIMARY KEY (conversation, shelf)
);

CREATE INDEX chats_attached ON chats (conversation) WHERE conversation <> chat;
