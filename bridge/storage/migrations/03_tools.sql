CREATE TABLE tool_lists (
    server TEXT PRIMARY KEY,
    identity TEXT NOT NULL,  -- a hash of how the server is reached
    tools TEXT NOT NULL  -- JSON
);

CREATE TABLE knowledge_files (
    path TEXT PRIMARY KEY,  -- within the folder
    digest TEXT NOT NULL  -- of its content; empty while its passages are being changed
);

CREATE TABLE knowledge_passages (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    number INTEGER NOT NULL,
    heading TEXT NOT NULL,
    text TEXT NOT NULL,
    terms TEXT NOT NULL,
    UNIQUE (path, number)
);
