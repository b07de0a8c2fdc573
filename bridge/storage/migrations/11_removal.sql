-- A stored message holds words from elsewhere: it quotes or forwards them, or its thread opens with them.
CREATE TABLE citations (
    id INTEGER PRIMARY KEY,
    label TEXT NOT NULL,  -- whose words: an account, a message's source, or the turn that they answered
    conversation TEXT NOT NULL,
    chat TEXT NOT NULL,  -- with event_id, the message that holds them
    event_id TEXT NOT NULL,
    forwarded INTEGER NOT NULL,
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX citations_of_label ON citations (label, conversation);

-- Web logins that have been ended before their cookies expire.
CREATE TABLE logouts (
    login TEXT PRIMARY KEY,
    expires_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE login_codes (
    digest TEXT PRIMARY KEY,
    expires_at DOUBLE PRECISION NOT NULL
);

-- The labels of what a room's copy forwards, for whoever replies to the copy.
ALTER TABLE relayed ADD cites TEXT;
