-- `chat` is where a row was made, which decides where it may be shown.

CREATE TABLE memories (
    id INTEGER PRIMARY KEY,
    person TEXT NOT NULL,
    chat TEXT NOT NULL,
    fact TEXT NOT NULL,
    UNIQUE (person, chat, fact)
);

CREATE TABLE time_zones (
    person TEXT PRIMARY KEY,
    zone TEXT NOT NULL
);

CREATE TABLE reminders (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    chat TEXT NOT NULL,
    platform TEXT NOT NULL,
    private INTEGER NOT NULL,
    server TEXT,
    sender TEXT NOT NULL,  -- JSON
    text TEXT NOT NULL,
    cron TEXT,  -- without one, it fires once
    due_at INTEGER NOT NULL
);
CREATE INDEX reminders_of_person ON reminders (person);
CREATE INDEX reminders_due ON reminders (due_at);

CREATE INDEX chats_moved ON chats (former_id) WHERE former_id IS NOT NULL;
