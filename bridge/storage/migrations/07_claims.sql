-- Which worker serves each busy conversation and chat. It stays empty on SQLite.
CREATE TABLE claims (
    key TEXT PRIMARY KEY,
    worker INTEGER NOT NULL
);
