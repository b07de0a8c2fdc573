-- Times are Unix seconds. A `chat` is a key such as "telegram:-100123/7".

CREATE TABLE chats (
    chat TEXT PRIMARY KEY,
    platform TEXT NOT NULL,
    conversation TEXT NOT NULL,
    private INTEGER NOT NULL,
    account TEXT,  -- whose private chat it is
    server TEXT,
    former_id TEXT,  -- before the platform moved the chat; the config may still name it so
    cursor TEXT,
    joined INTEGER NOT NULL,  -- the bot has been addressed here
    told_of_missed INTEGER NOT NULL,
    mode TEXT,
    persona TEXT,
    model TEXT,
    active_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX chats_with_cursor ON chats (platform, active_at) WHERE cursor IS NOT NULL;

CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    chat TEXT NOT NULL,
    event_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    bot TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    conversation TEXT,
    person TEXT,
    admin INTEGER NOT NULL DEFAULT 0,
    payload TEXT,
    turn_id TEXT,
    received_at DOUBLE PRECISION NOT NULL,
    UNIQUE (event_id, chat, kind, bot)
);
CREATE INDEX inbox_open ON inbox (conversation, id) WHERE state IN ('waiting', 'control');
CREATE INDEX inbox_overheard ON inbox (conversation, id) WHERE state = 'overheard';
CREATE INDEX inbox_short_lived ON inbox (received_at) WHERE turn_id IS NULL;
CREATE INDEX inbox_of_turn ON inbox (turn_id) WHERE turn_id IS NOT NULL;

CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    conversation TEXT NOT NULL,
    chat TEXT NOT NULL,
    person TEXT NOT NULL,
    mode TEXT NOT NULL,
    persona TEXT NOT NULL,
    state TEXT NOT NULL,
    crashes INTEGER NOT NULL DEFAULT 0,
    checkpoint TEXT,
    steps TEXT NOT NULL DEFAULT '[]',
    ending TEXT,
    failure TEXT,
    stale INTEGER NOT NULL DEFAULT 0,
    started_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION
);
CREATE INDEX turns_unfinished ON turns (conversation) WHERE state <> 'finished';

CREATE TABLE snapshots (
    conversation TEXT PRIMARY KEY,
    turn_index INTEGER NOT NULL,
    partial_tool_use TEXT,
    saved_at DOUBLE PRECISION NOT NULL,
    messages BLOB NOT NULL  -- JSON
);

CREATE TABLE damaged_snapshots (
    conversation TEXT NOT NULL,
    messages BLOB,
    found_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE transcript (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    chat TEXT NOT NULL,
    turn_id TEXT,
    role TEXT NOT NULL,  -- user, assistant, or marker where the conversation starts anew
    person TEXT NOT NULL,
    author TEXT,
    text TEXT NOT NULL,
    mode TEXT,
    persona TEXT,
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX transcript_of_conversation ON transcript (conversation, id);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    nonce TEXT NOT NULL UNIQUE,
    chat TEXT NOT NULL,
    turn_id TEXT,
    kind TEXT NOT NULL,
    payload TEXT,
    state TEXT NOT NULL,
    message_id TEXT,
    reason TEXT,
    created_at DOUBLE PRECISION NOT NULL,
    settled_at DOUBLE PRECISION
);
CREATE INDEX outbox_pending ON outbox (chat, id) WHERE state = 'pending';
CREATE INDEX outbox_sent ON outbox (chat, message_id) WHERE message_id IS NOT NULL;

CREATE TABLE files (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    mime TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    data BLOB NOT NULL
);
