-- One row for each side of a room that a message was copied to.
CREATE TABLE relayed (
    id TEXT PRIMARY KEY,  -- the nonces of its parcels start with it
    origin TEXT NOT NULL,
    origin_id TEXT NOT NULL,
    chat TEXT NOT NULL,
    person TEXT NOT NULL,
    author TEXT NOT NULL,
    heading TEXT NOT NULL,  -- Markdown, as is the body
    body TEXT,  -- NULL once the original has been deleted
    gist TEXT NOT NULL,  -- how it begins, for replies to it
    carrier TEXT NOT NULL,  -- the id whose bubbles show it: its own, or an earlier one that it was merged into
    place INTEGER NOT NULL,  -- among the rows with that carrier
    bubbles TEXT NOT NULL,
    files INTEGER NOT NULL,
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX relayed_of_origin ON relayed (origin_id, origin);
CREATE INDEX relayed_of_carrier ON relayed (carrier);
CREATE INDEX relayed_by_age ON relayed (created_at);
CREATE INDEX relayed_files ON files (created_at) WHERE id LIKE 'relay-%';

CREATE TABLE link_codes (
    person TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    chat TEXT NOT NULL,
    locale TEXT,
    expires_at DOUBLE PRECISION NOT NULL
);

-- An account that has joined a person, and what it goes back to.
CREATE TABLE links (
    account TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    chat TEXT NOT NULL,
    first_chat TEXT NOT NULL,
    former_conversation TEXT NOT NULL
);
CREATE INDEX links_of_person ON links (person);
CREATE INDEX accounts_of_person ON accounts (person);
