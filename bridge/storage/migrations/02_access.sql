-- An `account` is one login, such as "telegram:123". Rights belong to it, and budgets to its `person`.

CREATE TABLE accounts (
    account TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    role TEXT  -- member or admin; without one, only the config can admit the account
);
CREATE INDEX accounts_of_admins ON accounts (account) WHERE role = 'admin';

CREATE TABLE pairing_requests (
    account TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    code TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    chat TEXT NOT NULL,
    locale TEXT,
    state TEXT NOT NULL,  -- pending, rejected, or approved until the person has been told
    requested_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE claim_codes (
    digest TEXT PRIMARY KEY,
    expires_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE usage (
    person TEXT NOT NULL,
    day TEXT NOT NULL,  -- YYYY-MM-DD, in the assistant's time zone
    tokens BIGINT NOT NULL,
    money DOUBLE PRECISION NOT NULL,
    turns INTEGER NOT NULL,
    PRIMARY KEY (day, person)
);

-- How many events of one sort were sent in the minute from `opened_at`. The person "*" is everyone together.
CREATE TABLE minutes (
    person TEXT NOT NULL,
    opened_at DOUBLE PRECISION NOT NULL,
    lane TEXT NOT NULL,
    used INTEGER NOT NULL,
    PRIMARY KEY (person, opened_at, lane)
);

CREATE TABLE limits_told (
    person TEXT NOT NULL,
    about TEXT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (person, about)
);
