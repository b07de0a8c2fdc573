-- One row, by which the engine notices that this is a copy from an earlier time. storage/lineage.py says how.
CREATE TABLE lineage (
    id INTEGER PRIMARY KEY,
    generation INTEGER NOT NULL,
    identity TEXT,
    at DOUBLE PRECISION NOT NULL
);

-- The period that each restore has lost.
CREATE TABLE restores (
    id TEXT PRIMARY KEY,
    missing_from DOUBLE PRECISION NOT NULL,
    missing_until DOUBLE PRECISION NOT NULL,
    told INTEGER NOT NULL DEFAULT 0
);

CREATE INDEX outbox_latest ON outbox (chat, id) WHERE message_id IS NOT NULL;
