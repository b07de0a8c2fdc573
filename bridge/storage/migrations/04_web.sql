-- What the bot has said in a web chat outside the transcript: answers to commands, and requests for approval.
CREATE TABLE web_notes (
    nonce TEXT PRIMARY KEY,
    chat TEXT NOT NULL,
    person TEXT NOT NULL,
    text TEXT NOT NULL,
    buttons TEXT NOT NULL,  -- JSON
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX web_notes_of_chat ON web_notes (chat, at);

-- An incident lasts for as long as some worker keeps seeing its fault.
CREATE TABLE incidents (
    subject TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    told INTEGER NOT NULL DEFAULT 0,
    seen_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE write_probe (
    id INTEGER PRIMARY KEY,
    at DOUBLE PRECISION NOT NULL
);

-- Only the first of these costs a turn that goes well.
CREATE INDEX turns_by_end ON turns (finished_at, started_at, ending) WHERE finished_at IS NOT NULL;
CREATE INDEX turns_failed ON turns (finished_at) WHERE ending NOT IN ('answered', 'stopped');
CREATE INDEX outbox_failed ON outbox (settled_at) WHERE state = 'failed';
