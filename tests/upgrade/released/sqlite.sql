PRAGMA auto_vacuum = 0;
PRAGMA journal_mode = wal;
BEGIN;
CREATE TABLE migrations (version INTEGER PRIMARY KEY, at DOUBLE PRECISION);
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
CREATE TABLE web_notes (
    nonce TEXT PRIMARY KEY,
    chat TEXT NOT NULL,
    person TEXT NOT NULL,
    text TEXT NOT NULL,
    buttons TEXT NOT NULL,  -- JSON
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX web_notes_of_chat ON web_notes (chat, at);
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
CREATE INDEX turns_by_end ON turns (finished_at, started_at, ending) WHERE finished_at IS NOT NULL;
CREATE INDEX turns_failed ON turns (finished_at) WHERE ending NOT IN ('answered', 'stopped');
CREATE INDEX outbox_failed ON outbox (settled_at) WHERE state = 'failed';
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
CREATE TABLE links (
    account TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    chat TEXT NOT NULL,
    first_chat TEXT NOT NULL,
    former_conversation TEXT NOT NULL
);
CREATE INDEX links_of_person ON links (person);
CREATE INDEX accounts_of_person ON accounts (person);
CREATE TABLE claims (
    key TEXT PRIMARY KEY,
    worker INTEGER NOT NULL
);
CREATE VIRTUAL TABLE knowledge_index USING fts5(
    terms, content = knowledge_passages, content_rowid = id, tokenize = ascii
);
CREATE TRIGGER knowledge_added AFTER INSERT ON knowledge_passages BEGIN
    INSERT INTO knowledge_index (rowid, terms) VALUES (new.id, new.terms);
END;
CREATE TRIGGER knowledge_removed AFTER DELETE ON knowledge_passages BEGIN
    INSERT INTO knowledge_index (knowledge_index, rowid, terms) VALUES ('delete', old.id, old.terms);
END;
INSERT INTO migrations VALUES (1, 1799066960.0697112);
INSERT INTO migrations VALUES (2, 1799066960.0708733);
INSERT INTO migrations VALUES (3, 1799066960.0716212);
INSERT INTO migrations VALUES (4, 1799066960.0721369);
INSERT INTO migrations VALUES (5, 1799066960.0728102);
INSERT INTO migrations VALUES (6, 1799066960.0734909);
INSERT INTO migrations VALUES (7, 1799066960.0742624);
INSERT INTO migrations VALUES (8, 1799066960.074717);
INSERT INTO chats VALUES ('telegram:1001', 'telegram', 'telegram:1001', 1, 'telegram:1001', NULL, NULL, NULL, 1, 0, NULL, NULL, NULL, 1799066962.128722);
INSERT INTO chats VALUES ('slack:D1', 'slack', 'telegram:1001', 1, 'slack:U1', 'T1', NULL, '1799066960.244910', 1, 0, NULL, NULL, NULL, 1799066960.2460933);
INSERT INTO chats VALUES ('telegram:1007', 'telegram', 'telegram:1007', 1, 'telegram:1007', NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, 1799066960.2607622);
INSERT INTO chats VALUES ('telegram:1006', 'telegram', 'telegram:1006', 1, 'telegram:1006', NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, 1799066960.2701716);
INSERT INTO chats VALUES ('telegram:1005', 'telegram', 'telegram:1005', 1, 'telegram:1005', NULL, NULL, NULL, 1, 0, NULL, NULL, NULL, 1799066962.1404786);
INSERT INTO chats VALUES ('telegram:-1001000000001', 'telegram', 'telegram:-1001000000001', 0, NULL, NULL, NULL, NULL, 1, 0, NULL, NULL, NULL, 1799066962.1943395);
INSERT INTO chats VALUES ('slack:C1', 'slack', 'slack:C1', 0, NULL, 'T1', NULL, '1799066962.170702', 0, 0, NULL, NULL, NULL, 1799066962.1762295);
INSERT INTO chats VALUES ('telegram:1002', 'telegram', 'telegram:1002', 1, 'telegram:1002', NULL, NULL, NULL, 1, 0, NULL, NULL, NULL, 1799066962.251266);
INSERT INTO chats VALUES ('telegram:1004', 'telegram', 'telegram:1004', 1, 'telegram:1004', NULL, NULL, NULL, 1, 0, NULL, NULL, NULL, 1799066962.2101057);
INSERT INTO chats VALUES ('telegram:1003', 'telegram', 'telegram:1003', 1, 'telegram:1003', NULL, NULL, NULL, 1, 0, NULL, NULL, NULL, 1799066962.2220707);
INSERT INTO chats VALUES ('web:main', 'web', 'web:main', 1, 'web:you', NULL, NULL, NULL, 1, 0, NULL, NULL, NULL, 1799066962.2653975);
INSERT INTO inbox VALUES (1, 'telegram:1001', '100', 'message', '7000', 'done', 'the command /timezone', 'telegram:1001', 'telegram:1001', 0, NULL, NULL, 1799066960.131795);
INSERT INTO inbox VALUES (2, 'telegram:1001', '102', 'message', '7000', 'taken', NULL, 'telegram:1001', 'telegram:1001', 0, '{"chat": {"platform": "telegram", "id": "1001"}, "id": "102", "sender": {"id": "1001", "name": "Person1", "locale": "en", "is_bot": false, "roles": []}, "text": "Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. ", "sent_at": 1799066960, "kind": "message", "private": true, "mentioned": false, "attachments": [], "may_continue": false}', 'owunumcpii7u', 1799066960.144651);
INSERT INTO inbox VALUES (3, 'telegram:1001', '104', 'message', '7000', 'taken', NULL, 'telegram:1001', 'telegram:1001', 0, '{"chat": {"platform": "telegram", "id": "1001"}, "id": "104", "sender": {"id": "1001", "name": "Person1", "locale": "en", "is_bot": false, "roles": []}, "text": "I keep bees", "sent_at": 1799066960, "kind": "message", "private": true, "mentioned": false, "attachments": [], "may_continue": false}', 'h6a5e77fuixx', 1799066960.1574125);
INSERT INTO inbox VALUES (4, 'telegram:1001', '107', 'message', '7000', 'taken', NULL, 'telegram:1001', 'telegram:1001', 0, '{"chat": {"platform": "telegram", "id": "1001"}, "id": "107", "sender": {"id": "1001", "name": "Person1", "locale": "en", "is_bot": false, "roles": []}, "text": "What is this?", "sent_at": 1799066960, "kind": "message", "private": true, "mentioned": false, "attachments": [{"kind": "image", "name": "photo.jpg", "ref": "file106", "mime": "image/jpeg", "size": 76}], "may_continue": false}', 'whjyoej3wgor', 1799066960.1810274);
INSERT INTO inbox VALUES (5, 'telegram:1001', '110', 'message', '7000', 'taken', NULL, 'telegram:1001', 'telegram:1001', 0, '{"chat": {"platform": "telegram", "id": "1001"}, "id": "110", "sender": {"id": "1001", "name": "Person1", "locale": "en", "is_bot": false, "roles": []}, "text": "And this?", "sent_at": 1799066960, "kind": "message", "private": true, "mentioned": false, "attachments": [{"kind": "file", "name": "harvest.txt", "ref": "file109", "mime": "text/plain", "size": 16}], "may_continue": false}', 'f3ji5x6kdml4', 1799066960.192428);
INSERT INTO inbox VALUES (6, 'telegram:1001', '112', 'message', '7000', 'taken', NULL, 'telegram:1001', 'telegram:1001', 0, '{"chat": {"platform": "telegram", "id": "1001"}, "id": "112", "sender": {"id": "1001", "name": "Person1", "locale": "en", "is_bot": false, "roles": []}, "text": "Write that down", "sent_at": 1799066960, "kind": "message", "private": true, "mentioned": false, "attachments": [], "may_continue": false}', 'katxml2k6la6', 1799066960.2049513);
INSERT INTO inbox VALUES (7, 'telegram:1001', '113', 'message', '7000', 'done', 'the command /stop', 'telegram:1001', 'telegram:1001', 0, NULL, NULL, 1799066960.211418);
INSERT INTO inbox VALUES (8, 'slack:D1', '1799066960.222159', 'message', 'UBOT', 'taken', NULL, 'slack:D1', 'slack:U1', 0, '{"chat": {"platform": "slack", "id": "D1"}, "id": "1799066960.222159", "sender": {"id": "U1", "name": "Person1", "locale": "es-ES", "is_bot": false, "roles": []}, "text": "I play the oboe", "sent_at": 1799066960.222159, "kind": "message", "private": true, "server": "T1", "mentioned": false, "attachments": [], "may_continue": false, "cursor": "1799066960.222159"}', '5zqwi2vv6qdx', 1799066960.2262032);
INSERT INTO inbox VALUES (9, 'telegram:1001', '115', 'message', '7000', 'done', 'the command /link', 'telegram:1001', 'telegram:1001', 0, NULL, NULL, 1799066960.2352612);
INSERT INTO inbox VALUES (10, 'slack:D1', '1799066960.244910', 'message', 'UBOT', 'done', 'the command /link', 'slack:D1', 'slack:U1', 0, NULL, NULL, 1799066960.2460825);
INSERT INTO inbox VALUES (11, 'telegram:1007', '118', 'message', '7000', 'ignored', 'the sender is not allowed', NULL, NULL, 0, NULL, NULL, 1799066960.2607753);
INSERT INTO inbox VALUES (12, 'telegram:1006', '120', 'message', '7000', 'ignored', 'the sender is not allowed', NULL, NULL, 0, NULL, NULL, 1799066960.2701848);
INSERT INTO inbox VALUES (13, 'telegram:1001', '123', 'message', '7000', 'done', 'the command /usage', 'telegram:1001', 'telegram:1001', 0, NULL, NULL, 1799066962.1287117);
INSERT INTO inbox VALUES (14, 'telegram:1005', '125', 'message', '7000', 'done', 'the command /timezone', 'telegram:1005', 'telegram:1005', 0, NULL, NULL, 1799066962.1346471);
INSERT INTO inbox VALUES (15, 'telegram:1005', '127', 'message', '7000', 'taken', NULL, 'telegram:1005', 'telegram:1005', 0, '{"chat": {"platform": "telegram", "id": "1005"}, "id": "127", "sender": {"id": "1005", "name": "Person5", "locale": "en", "is_bot": false, "roles": []}, "text": "Set my reminders", "sent_at": 1799066962, "kind": "message", "private": true, "mentioned": false, "attachments": [], "may_continue": false}', 'ikorwggasm4q', 1799066962.140471);
INSERT INTO inbox VALUES (16, 'telegram:-1001000000001', '129', 'message', '7000', 'taken', NULL, 'room:lobby', 'telegram:1009', 0, '{"chat": {"platform": "telegram", "id": "-1001000000001"}, "id": "129", "sender": {"id": "1009", "name": "Person9", "locale": "en", "is_bot": false, "roles": []}, "text": "Greet us", "sent_at": 1799066962, "kind": "message", "private": false, "mentioned": true, "attachments": [], "may_continue": false}', 'dfkuoesjo3uf', 1799066962.1540303);
INSERT INTO inbox VALUES (17, 'telegram:-1001000000001', '131', 'message', '7000', 'overheard', NULL, 'room:lobby', 'telegram:1009', 0, '{"chat": {"platform": "telegram", "id": "-1001000000001"}, "id": "131", "sender": {"id": "1009", "name": "Person9", "locale": "en", "is_bot": false, "roles": []}, "text": "Lunch at one", "sent_at": 1799066962.0, "kind": "message", "private": false, "mentioned": false, "attachments": [], "may_continue": false}', NULL, 1799066962.1750212);
INSERT INTO inbox VALUES (18, 'slack:C1', '1799066962.170702', 'message', 'UBOT', 'overheard', NULL, 'room:lobby', 'slack:U8', 0, '{"chat": {"platform": "slack", "id": "C1"}, "id": "1799066962.170702", "sender": {"id": "U8", "name": "Person8", "locale": "es-ES", "is_bot": false, "roles": []}, "text": "Who has the key?", "sent_at": 1799066962.170702, "kind": "message", "private": false, "server": "T1", "mentioned": false, "attachments": [], "may_continue": false, "cursor": "1799066962.170702"}', NULL, 1799066962.1762223);
INSERT INTO inbox VALUES (19, 'telegram:-1001000000001', '133', 'message', '7000', 'overheard', NULL, 'room:lobby', 'telegram:1009', 0, '{"chat": {"platform": "telegram", "id": "-1001000000001"}, "id": "133", "sender": {"id": "1009", "name": "Person9", "locale": "en", "is_bot": false, "roles": []}, "text": "Anyone there?", "sent_at": 1799066962, "kind": "message", "private": false, "mentioned": false, "attachments": [], "may_continue": false}', NULL, 1799066962.187299);
INSERT INTO inbox VALUES (20, 'telegram:-1001000000001', 'update:5016', 'edit', '7000', 'done', 'applied', 'room:lobby', 'telegram:1009', 0, NULL, NULL, 1799066962.1919494);
INSERT INTO inbox VALUES (21, 'telegram:-1001000000001', '135', 'message', '7000', 'overheard', NULL, 'room:lobby', 'telegram:1009', 0, '{"chat": {"platform": "telegram", "id": "-1001000000001"}, "id": "135", "sender": {"id": "1009", "name": "Person9", "locale": "en", "is_bot": false, "roles": []}, "text": "The menu", "sent_at": 1799066962, "kind": "message", "private": false, "mentioned": false, "attachments": [{"kind": "file", "name": "menu.txt", "ref": "file134", "mime": "text/plain", "size": 4}], "may_continue": false}', NULL, 1799066962.1943324);
INSERT INTO inbox VALUES (22, 'telegram:1002', '136', 'message', '7000', 'taken', NULL, 'telegram:1002', 'telegram:1002', 0, '{"chat": {"platform": "telegram", "id": "1002"}, "id": "136", "sender": {"id": "1002", "name": "Person2", "locale": "en", "is_bot": false, "roles": []}, "text": "Good morning", "sent_at": 1799066962, "kind": "message", "private": true, "mentioned": false, "attachments": [], "may_continue": false}', 'ta7xzgahuifo', 1799066962.1996853);
INSERT INTO inbox VALUES (23, 'telegram:1004', '138', 'message', '7000', 'taken', NULL, 'telegram:1004', 'telegram:1004', 0, '{"chat": {"platform": "telegram", "id": "1004"}, "id": "138", "sender": {"id": "1004", "name": "Person4", "locale": "en", "is_bot": false, "roles": []}, "text": "Count to four", "sent_at": 1799066962, "kind": "message", "private": true, "mentioned": false, "attachments": [], "may_continue": false}', 'n25nf6vvku2g', 1799066962.2100968);
INSERT INTO inbox VALUES (24, 'telegram:1003', '141', 'message', '7000', 'taken', NULL, 'telegram:1003', 'telegram:1003', 0, '{"chat": {"platform": "telegram", "id": "1003"}, "id": "141", "sender": {"id": "1003", "name": "Person3", "locale": "en", "is_bot": false, "roles": []}, "text": "Pay the rent", "sent_at": 1799066962, "kind": "message", "private": true, "mentioned": false, "attachments": [], "may_continue": false}', 'yho3n7swkc4i', 1799066962.2220614);
INSERT INTO inbox VALUES (25, 'telegram:1002', '143', 'message', '7000', 'taken', NULL, 'telegram:1002', 'telegram:1002', 0, '{"chat": {"platform": "telegram", "id": "1002"}, "id": "143", "sender": {"id": "1002", "name": "Person2", "locale": "en", "is_bot": false, "roles": []}, "text": "Write in my diary", "sent_at": 1799066962, "kind": "message", "private": true, "mentioned": false, "attachments": [], "may_continue": false}', '4rgnkghj7s3m', 1799066962.2341726);
INSERT INTO inbox VALUES (26, 'telegram:1002', '146', 'message', '7000', 'waiting', NULL, 'telegram:1002', 'telegram:1002', 0, '{"chat": {"platform": "telegram", "id": "1002"}, "id": "146", "sender": {"id": "1002", "name": "Person2", "locale": "en", "is_bot": false, "roles": []}, "text": "Then read these", "sent_at": 1799066962, "kind": "message", "private": true, "mentioned": false, "quote": {"id": "144", "author": "Person2", "text": "The gate code is 4711", "from_me": false}, "attachments": [{"kind": "file", "name": "list.txt", "ref": "file145", "mime": "text/plain", "size": 14}], "may_continue": false}', NULL, 1799066962.2512524);
INSERT INTO inbox VALUES (27, 'web:main', '7e7ba0f1d89e45579c7479167c26347c', 'message', 'web', 'done', 'the command /memory', 'web:main', 'web:you', 1, NULL, NULL, 1799066962.2595444);
INSERT INTO inbox VALUES (28, 'web:main', 'd6fbd4c2aa294b87b0aa98a798063b55', 'message', 'web', 'taken', NULL, 'web:main', 'web:you', 1, '{"chat": {"platform": "web", "id": "main"}, "id": "d6fbd4c2aa294b87b0aa98a798063b55", "sender": {"id": "you", "name": "", "is_bot": false, "roles": []}, "text": "The capital of Portugal?", "sent_at": 1799066962.2648466, "kind": "message", "private": true, "mentioned": false, "attachments": [], "may_continue": false}', 'pist4tehj4h5', 1799066962.265389);
INSERT INTO turns VALUES ('owunumcpii7u', 'telegram:1001', 'telegram:1001', 'telegram:1001', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066960.1474388,"ms":2,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066960.1460726, 1799066960.150222);
INSERT INTO turns VALUES ('h6a5e77fuixx', 'telegram:1001', 'telegram:1001', 'telegram:1001', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066960.1600215,"ms":1,"result":"overflow: HTTP 400: {\"error\": {\"message\": \"context_length_exceeded, with Bearer [hidden]\"}}"},{"kind":"model","name":"default","at":1799066960.1610909,"ms":1,"result":"stop","tokens_in":100,"tokens_out":10},{"kind":"model","name":"default","at":1799066960.1625638,"ms":1,"result":"tool_calls","tokens_in":100,"tokens_out":10},{"kind":"tool","name":"remember","at":1799066960.1642468,"ms":1,"result":"ok"},{"kind":"model","name":"default","at":1799066960.1658728,"ms":1,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066960.1588361, 1799066960.1671364);
INSERT INTO turns VALUES ('whjyoej3wgor', 'telegram:1001', 'telegram:1001', 'telegram:1001', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066960.1862872,"ms":1,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066960.1827874, 1799066960.1878014);
INSERT INTO turns VALUES ('f3ji5x6kdml4', 'telegram:1001', 'telegram:1001', 'telegram:1001', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066960.198669,"ms":1,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066960.1937768, 1799066960.2002368);
INSERT INTO turns VALUES ('katxml2k6la6', 'telegram:1001', 'telegram:1001', 'telegram:1001', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066960.2079139,"ms":5,"result":"cancelled","tokens_in":163,"tokens_out":1}]', 'stopped', NULL, 0, 1799066960.2066686, 1799066960.2133002);
INSERT INTO turns VALUES ('5zqwi2vv6qdx', 'slack:D1', 'slack:D1', 'slack:U1', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066960.228693,"ms":1,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066960.2274823, 1799066960.2306004);
INSERT INTO turns VALUES ('ikorwggasm4q', 'telegram:1005', 'telegram:1005', 'telegram:1005', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066962.142919,"ms":1,"result":"tool_calls","tokens_in":100,"tokens_out":10},{"kind":"tool","name":"remind","at":1799066962.1447139,"ms":2,"result":"ok"},{"kind":"tool","name":"remind","at":1799066962.1447613,"ms":2,"result":"ok"},{"kind":"tool","name":"remind","at":1799066962.1447752,"ms":2,"result":"ok"},{"kind":"model","name":"default","at":1799066962.1469107,"ms":1,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066962.14188, 1799066962.1480687);
INSERT INTO turns VALUES ('dfkuoesjo3uf', 'room:lobby', 'telegram:-1001000000001', 'telegram:1009', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066962.1587503,"ms":1,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066962.157329, 1799066962.1603262);
INSERT INTO turns VALUES ('ta7xzgahuifo', 'telegram:1002', 'telegram:1002', 'telegram:1002', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066962.2029788,"ms":1,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066962.2017007, 1799066962.204587);
INSERT INTO turns VALUES ('n25nf6vvku2g', 'telegram:1004', 'telegram:1004', 'telegram:1004', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066962.2131693,"ms":1,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066962.2116883, 1799066962.214716);
INSERT INTO turns VALUES ('yho3n7swkc4i', 'telegram:1003', 'telegram:1003', 'telegram:1003', 'chat', 'default', 'asking', 0, '{"messages":[{"role":"user","content":"Pay the rent","turn":"yho3n7swkc4i"},{"role":"assistant","content":"","tool_calls":[{"id":"call_6","type":"function","function":{"name":"bank__write","arguments":"{\"text\": \"rent paid\"}"}}]}],"partial_tool_use":null,"started":[],"succeeded":[],"unknown":[],"approvals":{"call_6":{"code":"u64dlz","asked_at":1799066962.2272456,"nonce":"yho3n7swkc4iau64dlz0","bubble":{"text":"May I run bank__write with this?\n\n{\n \"text\": \"rent paid\"\n}\n\nPress a button, or send !allow u64dlz or !deny u64dlz.","extra":{"entities":[{"type":"code","offset":10,"length":11},{"type":"pre","offset":34,"length":24,"language":"json"},{"type":"code","offset":84,"length":13},{"type":"code","offset":101,"length":12}]},"plain":"May I run bank__write with this?\n\n{\n \"text\": \"rent paid\"\n}\n\nPress a button, or send !allow u64dlz or !deny u64dlz."},"allowed":null,"explained":false}},"remarks":[]}', '[{"kind":"model","name":"default","at":1799066962.2248063,"ms":1,"result":"tool_calls","tokens_in":100,"tokens_out":10}]', NULL, NULL, 0, 1799066962.2237048, NULL);
INSERT INTO turns VALUES ('4rgnkghj7s3m', 'telegram:1002', 'telegram:1002', 'telegram:1002', 'chat', 'default', 'running', 0, '{"messages":[{"role":"user","content":"Write in my diary","turn":"4rgnkghj7s3m"},{"role":"assistant","content":"","tool_calls":[{"id":"call_signed","type":"function","function":{"name":"diary__write","arguments":"{\"text\": \"dear diary\"}"},"extra_content":{"google":{"signature":"c2ln"}}}],"reasoning_content":"The diary, then."},{"role":"tool","tool_call_id":"call_signed","content":"saved"}],"partial_tool_use":null,"started":["call_signed"],"succeeded":["call_signed"],"unknown":[],"approvals":{},"remarks":[]}', '[{"kind":"model","name":"default","at":1799066962.2374654,"ms":1,"result":"tool_calls","tokens_in":77,"tokens_out":14},{"kind":"tool","name":"diary__write","at":1799066962.2394202,"ms":5,"result":"ok"}]', NULL, NULL, 0, 1799066962.2361975, NULL);
INSERT INTO turns VALUES ('pist4tehj4h5', 'web:main', 'web:main', 'web:you', 'chat', 'default', 'finished', 0, NULL, '[{"kind":"model","name":"default","at":1799066962.267296,"ms":2,"result":"stop","tokens_in":100,"tokens_out":10}]', 'answered', NULL, 0, 1799066962.2663002, 1799066962.2697086);
INSERT INTO snapshots VALUES ('telegram:1001', 5, '{"id":"call_2","name":"diary__write","input":""}', 1799066960.213259, X'5b7b22726f6c65223a2275736572222c22636f6e74656e74223a225b53756d6d617279206f6620746865206561726c69657220636f6e766572736174696f6e5d5c6e54686579206861766520612067617264656e2e227d2c7b22726f6c65223a2275736572222c22636f6e74656e74223a2249206b6565702062656573222c227475726e223a22683661356537376675697878227d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a22222c22746f6f6c5f63616c6c73223a5b7b226964223a2263616c6c5f31222c2274797065223a2266756e6374696f6e222c2266756e6374696f6e223a7b226e616d65223a2272656d656d626572222c22617267756d656e7473223a227b5c22666163745c223a205c224b6565707320626565735c227d227d7d5d7d2c7b22726f6c65223a22746f6f6c222c22636f6e74656e74223a2253617665642e222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f31227d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a223c703e4e6f7465643a20d0bfd187d191d0bbd18b20f09f909d3c2f703e227d2c7b22726f6c65223a2275736572222c22636f6e74656e74223a225768617420697320746869733f5c6e5b696d6167653a2070686f746f2e6a70675d222c227475726e223a2277686a796f656a3377676f72222c2266696c6573223a5b7b226964223a2277686a796f656a3377676f726630222c226e616d65223a2270686f746f2e6a7067222c22696d616765223a747275652c22746f6b656e73223a313030307d5d7d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a223c703e4120686976652e3c2f703e227d2c7b22726f6c65223a2275736572222c22636f6e74656e74223a22416e6420746869733f5c6e5b66696c653a20686172766573742e7478745d222c227475726e223a2266336a693578366b646d6c34222c2266696c6573223a5b7b226964223a2266336a693578366b646d6c346630222c226e616d65223a22686172766573742e747874222c22696d616765223a66616c73652c22746f6b656e73223a357d5d7d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a223c703e466f727479206a6172732e3c2f703e227d2c7b22726f6c65223a2275736572222c22636f6e74656e74223a225772697465207468617420646f776e222c227475726e223a226b6174786d6c326b366c6136227d5d');
INSERT INTO snapshots VALUES ('slack:D1', 1, NULL, 1799066960.230571, X'5b7b22726f6c65223a2275736572222c22636f6e74656e74223a224920706c617920746865206f626f65222c227475726e223a22357a71776932767636716478227d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a223c703e52653a204920706c617920746865206f626f653c2f703e227d5d');
INSERT INTO snapshots VALUES ('telegram:1005', 1, NULL, 1799066962.148043, X'5b7b22726f6c65223a2275736572222c22636f6e74656e74223a22536574206d792072656d696e64657273222c227475726e223a22696b6f7277676761736d3471227d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a22222c22746f6f6c5f63616c6c73223a5b7b226964223a2263616c6c5f33222c2274797065223a2266756e6374696f6e222c2266756e6374696f6e223a7b226e616d65223a2272656d696e64222c22617267756d656e7473223a227b5c22746578745c223a205c225465615c222c205c22696e5f6d696e757465735c223a20337d227d7d2c7b226964223a2263616c6c5f34222c2274797065223a2266756e6374696f6e222c2266756e6374696f6e223a7b226e616d65223a2272656d696e64222c22617267756d656e7473223a227b5c22746578745c223a205c2244656e746973745c222c205c22696e5f6d696e757465735c223a20333030307d227d7d2c7b226964223a2263616c6c5f35222c2274797065223a2266756e6374696f6e222c2266756e6374696f6e223a7b226e616d65223a2272656d696e64222c22617267756d656e7473223a227b5c22746578745c223a205c22416e6e69766572736172795c222c205c2263726f6e5c223a205c22353220323120342031202a5c227d227d7d5d7d2c7b22726f6c65223a22746f6f6c222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f33222c22636f6e74656e74223a225365742c207769746820696420666e66346c61336c2e204e65787420647565204d6f6e64617920323032372d30312d30342032313a35322028417369612f546f6b796f292e2054686520706572736f6e2063616e206368616e6765207a6f6e652077697468202f74696d657a6f6e652e227d2c7b22726f6c65223a22746f6f6c222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f34222c22636f6e74656e74223a225365742c207769746820696420327772356a36346f2e204e65787420647565205765646e657364617920323032372d30312d30362032333a34392028417369612f546f6b796f292e2054686520706572736f6e2063616e206368616e6765207a6f6e652077697468202f74696d657a6f6e652e227d2c7b22726f6c65223a22746f6f6c222c22746f6f6c5f63616c6c5f6964223a2263616c6c5f35222c22636f6e74656e74223a225365742c2077697468206964206d69336d716378332e204e65787420647565204d6f6e64617920323032372d30312d30342032313a35322028417369612f546f6b796f292e2054686520706572736f6e2063616e206368616e6765207a6f6e652077697468202f74696d657a6f6e652e227d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a223c703e416c6c207365742e3c2f703e227d5d');
INSERT INTO snapshots VALUES ('room:lobby', 1, NULL, 1799066962.160307, X'5b7b22726f6c65223a2275736572222c22636f6e74656e74223a22506572736f6e393a204772656574207573222c227475726e223a2264666b756f65736a6f337566227d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a223c703e48656c6c6f2c20726f6f6d2e3c2f703e227d5d');
INSERT INTO snapshots VALUES ('telegram:1002', 1, NULL, 1799066962.204561, X'5b7b22726f6c65223a2275736572222c22636f6e74656e74223a22476f6f64206d6f726e696e67222c227475726e223a22746137787a6761687569666f227d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a223c703e52653a20476f6f64206d6f726e696e673c2f703e227d5d');
INSERT INTO snapshots VALUES ('telegram:1004', 1, NULL, 1799066962.214694, X'5b7b22726f6c65223a2275736572222c22636f6e74656e74223a22436f756e7420746f20666f7572222c227475726e223a226e32356e663676766b753267227d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a223c703e4f6e652e3c2f703e5c6e5c6e3c703e54776f2e3c2f703e5c6e5c6e3c703e54687265652e3c2f703e5c6e5c6e3c703e466f75722e3c2f703e227d5d');
INSERT INTO snapshots VALUES ('web:main', 1, NULL, 1799066962.269687, X'5b7b22726f6c65223a2275736572222c22636f6e74656e74223a22546865206361706974616c206f6620506f72747567616c3f222c227475726e223a2270697374347465686a346835227d2c7b22726f6c65223a22617373697374616e74222c22636f6e74656e74223a223c703e4974206973204c6973626f6e2e3c2f703e227d5d');
INSERT INTO transcript VALUES (1, 'telegram:1001', 'telegram:1001', 'owunumcpii7u', 'user', 'telegram:1001', NULL, 'Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden.', 'chat', 'default', 1799066960.1461008);
INSERT INTO transcript VALUES (2, 'telegram:1001', 'telegram:1001', 'owunumcpii7u', 'assistant', 'telegram:1001', NULL, '<p>Re: Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden. Let me tell you about my garden.</p>', 'chat', 'default', 1799066960.150057);
INSERT INTO transcript VALUES (3, 'telegram:1001', 'telegram:1001', 'h6a5e77fuixx', 'user', 'telegram:1001', NULL, 'I keep bees', 'chat', 'default', 1799066960.1588638);
INSERT INTO transcript VALUES (4, 'telegram:1001', 'telegram:1001', 'h6a5e77fuixx', 'assistant', 'telegram:1001', NULL, '<p>Noted: пчёлы 🐝</p>', 'chat', 'default', 1799066960.1670282);
INSERT INTO transcript VALUES (5, 'telegram:1001', 'telegram:1001', 'whjyoej3wgor', 'user', 'telegram:1001', NULL, 'What is this?
[image: photo.jpg]', 'chat', 'default', 1799066960.182812);
INSERT INTO transcript VALUES (6, 'telegram:1001', 'telegram:1001', 'whjyoej3wgor', 'assistant', 'telegram:1001', NULL, '<p>A hive.</p>', 'chat', 'default', 1799066960.187676);
INSERT INTO transcript VALUES (7, 'telegram:1001', 'telegram:1001', 'f3ji5x6kdml4', 'user', 'telegram:1001', NULL, 'And this?
[file: harvest.txt]', 'chat', 'default', 1799066960.193799);
INSERT INTO transcript VALUES (8, 'telegram:1001', 'telegram:1001', 'f3ji5x6kdml4', 'assistant', 'telegram:1001', NULL, '<p>Forty jars.</p>', 'chat', 'default', 1799066960.2001045);
INSERT INTO transcript VALUES (9, 'telegram:1001', 'telegram:1001', 'katxml2k6la6', 'user', 'telegram:1001', NULL, 'Write that down', 'chat', 'default', 1799066960.206692);
INSERT INTO transcript VALUES (10, 'slack:D1', 'slack:D1', '5zqwi2vv6qdx', 'user', 'slack:U1', NULL, 'I play the oboe', 'chat', 'default', 1799066960.227507);
INSERT INTO transcript VALUES (11, 'slack:D1', 'slack:D1', '5zqwi2vv6qdx', 'assistant', 'slack:U1', NULL, '<p>Re: I play the oboe</p>', 'chat', 'default', 1799066960.2304337);
INSERT INTO transcript VALUES (12, 'telegram:1005', 'telegram:1005', 'ikorwggasm4q', 'user', 'telegram:1005', NULL, 'Set my reminders', 'chat', 'default', 1799066962.1419);
INSERT INTO transcript VALUES (13, 'telegram:1005', 'telegram:1005', 'ikorwggasm4q', 'assistant', 'telegram:1005', NULL, '<p>All set.</p>', 'chat', 'default', 1799066962.1479669);
INSERT INTO transcript VALUES (14, 'room:lobby', 'telegram:-1001000000001', 'dfkuoesjo3uf', 'user', 'telegram:1009', 'Person9', 'Greet us', 'chat', 'default', 1799066962.1573513);
INSERT INTO transcript VALUES (15, 'room:lobby', 'telegram:-1001000000001', 'dfkuoesjo3uf', 'assistant', 'telegram:1009', NULL, '<p>Hello, room.</p>', 'chat', 'default', 1799066962.1602361);
INSERT INTO transcript VALUES (16, 'telegram:1002', 'telegram:1002', 'ta7xzgahuifo', 'user', 'telegram:1002', NULL, 'Good morning', 'chat', 'default', 1799066962.2017655);
INSERT INTO transcript VALUES (17, 'telegram:1002', 'telegram:1002', 'ta7xzgahuifo', 'assistant', 'telegram:1002', NULL, '<p>Re: Good morning</p>', 'chat', 'default', 1799066962.2044935);
INSERT INTO transcript VALUES (18, 'telegram:1004', 'telegram:1004', 'n25nf6vvku2g', 'user', 'telegram:1004', NULL, 'Count to four', 'chat', 'default', 1799066962.2117062);
INSERT INTO transcript VALUES (19, 'telegram:1004', 'telegram:1004', 'n25nf6vvku2g', 'assistant', 'telegram:1004', NULL, '<p>One.</p>

<p>Two.</p>

<p>Three.</p>

<p>Four.</p>', 'chat', 'default', 1799066962.214632);
INSERT INTO transcript VALUES (20, 'telegram:1003', 'telegram:1003', 'yho3n7swkc4i', 'user', 'telegram:1003', NULL, 'Pay the rent', 'chat', 'default', 1799066962.2237287);
INSERT INTO transcript VALUES (21, 'telegram:1002', 'telegram:1002', '4rgnkghj7s3m', 'user', 'telegram:1002', NULL, 'Write in my diary', 'chat', 'default', 1799066962.2362204);
INSERT INTO transcript VALUES (22, 'web:main', 'web:main', 'pist4tehj4h5', 'user', 'web:you', NULL, 'The capital of Portugal?', 'chat', 'default', 1799066962.2663174);
INSERT INTO transcript VALUES (23, 'web:main', 'web:main', 'pist4tehj4h5', 'assistant', 'web:you', NULL, '<p>It is Lisbon.</p>', 'chat', 'default', 1799066962.269196);
INSERT INTO outbox VALUES (1, 'rszi6cf2datj0', 'telegram:1001', NULL, 'send', NULL, 'sent', '101', NULL, 1799066960.138604, 1799066960.141272);
INSERT INTO outbox VALUES (2, 'owunumcpii7u0', 'telegram:1001', 'owunumcpii7u', 'send', NULL, 'sent', '103', NULL, 1799066960.150003, 1799066960.152404);
INSERT INTO outbox VALUES (3, 'h6a5e77fuixx0', 'telegram:1001', 'h6a5e77fuixx', 'send', NULL, 'sent', '105', NULL, 1799066960.1669796, 1799066960.169135);
INSERT INTO outbox VALUES (4, 'whjyoej3wgor0', 'telegram:1001', 'whjyoej3wgor', 'send', NULL, 'sent', '108', NULL, 1799066960.1876066, 1799066960.1896908);
INSERT INTO outbox VALUES (5, 'f3ji5x6kdml40', 'telegram:1001', 'f3ji5x6kdml4', 'send', NULL, 'sent', '111', NULL, 1799066960.200031, 1799066960.202224);
INSERT INTO outbox VALUES (6, 'e7mujxks6mw70', 'telegram:1001', NULL, 'send', NULL, 'sent', '114', NULL, 1799066960.2145455, 1799066960.2162802);
INSERT INTO outbox VALUES (7, '5zqwi2vv6qdx0', 'slack:D1', '5zqwi2vv6qdx', 'send', NULL, 'sent', '1799066960.233433', NULL, 1799066960.2303483, 1799066960.2340398);
INSERT INTO outbox VALUES (8, 'icnnedwiou6r0', 'telegram:1001', NULL, 'send', NULL, 'sent', '116', NULL, 1799066960.2374318, 1799066960.241475);
INSERT INTO outbox VALUES (9, 'tlqvopjdigam0', 'telegram:1001', NULL, 'send', NULL, 'sent', '117', NULL, 1799066960.2485735, 1799066960.2535155);
INSERT INTO outbox VALUES (10, 'vjxgy3lrcnmi0', 'slack:D1', NULL, 'send', NULL, 'sent', '1799066960.251268', NULL, 1799066960.2487297, 1799066960.2519295);
INSERT INTO outbox VALUES (11, '4i7mitvnesq70', 'telegram:1007', NULL, 'send', NULL, 'sent', '119', NULL, 1799066960.2606852, 1799066960.2654355);
INSERT INTO outbox VALUES (12, 'vw3msu5poxir0', 'telegram:1006', NULL, 'send', NULL, 'sent', '121', NULL, 1799066960.270101, 1799066960.2729948);
INSERT INTO outbox VALUES (13, 'bad38169ba4e206e0', 'telegram:1007', NULL, 'send', NULL, 'sent', '122', NULL, 1799066962.1223397, 1799066962.1253505);
INSERT INTO outbox VALUES (14, 'woudbm33op4h0', 'telegram:1001', NULL, 'send', NULL, 'sent', '124', NULL, 1799066962.130968, 1799066962.1326494);
INSERT INTO outbox VALUES (15, 'ee63vbhpuyjs0', 'telegram:1005', NULL, 'send', NULL, 'sent', '126', NULL, 1799066962.1368568, 1799066962.138329);
INSERT INTO outbox VALUES (16, 'ikorwggasm4q0', 'telegram:1005', 'ikorwggasm4q', 'send', NULL, 'sent', '128', NULL, 1799066962.1479194, 1799066962.1499827);
INSERT INTO outbox VALUES (17, '2q6ivmsdknuj0', 'slack:C1', NULL, 'relay', NULL, 'sent', '1799066962.156368', NULL, 1799066962.153704, 1799066962.157233);
INSERT INTO outbox VALUES (18, 'dfkuoesjo3uf0', 'telegram:-1001000000001', 'dfkuoesjo3uf', 'send', NULL, 'sent', '130', NULL, 1799066962.1600952, 1799066962.1644444);
INSERT INTO outbox VALUES (19, 'dfkuoesjo3ufs0s0', 'slack:C1', 'dfkuoesjo3uf', 'send', NULL, 'sent', '1799066962.164821', NULL, 1799066962.160217, 1799066962.1653733);
INSERT INTO outbox VALUES (20, 'r6vgfgrgm6tl0', 'slack:C1', NULL, 'relay', NULL, 'sent', '1799066962.178734', NULL, 1799066962.174807, 1799066962.1793113);
INSERT INTO outbox VALUES (21, 'gqe6o4nqq4zp0', 'telegram:-1001000000001', NULL, 'relay', NULL, 'sent', '132', NULL, 1799066962.17604, 1799066962.1810708);
INSERT INTO outbox VALUES (22, 'xvp6nfshw3x50', 'slack:C1', NULL, 'relay', '{"kind":"relay","message":{"bubble":{"text":"**Person9** · Telegram\n> Anyone there?","plain":"Person9 · Telegram\n> Anyone there?"},"nonce":"xvp6nfshw3x50","created_at":1799066962.1870885}}', 'pending', NULL, NULL, 1799066962.1870885, NULL);
INSERT INTO outbox VALUES (23, 'g32gc4itve75', 'slack:C1', NULL, 'amend', '{"kind":"amend","message":{"bubble":{"text":""},"nonce":"g32gc4itve75","created_at":1799066962.1917784},"target":"r6vgfgrgm6tl"}', 'pending', NULL, NULL, 1799066962.1917784, NULL);
INSERT INTO outbox VALUES (24, 'npj3qdbgm55a0', 'slack:C1', NULL, 'relay', '{"kind":"relay","message":{"bubble":{"text":"**Person9** · Telegram\n> The menu","plain":"Person9 · Telegram\n> The menu"},"nonce":"npj3qdbgm55a0","created_at":1799066962.19409}}', 'pending', NULL, NULL, 1799066962.19409, NULL);
INSERT INTO outbox VALUES (25, 'npj3qdbgm55af0', 'slack:C1', NULL, 'fetch', '{"kind":"fetch","message":{"bubble":{"text":"Person9 · Telegram"},"nonce":"npj3qdbgm55af0","created_at":1799066962.194124},"file":"relay-awwgwcsavzis0","fetch":{"platform":"telegram","attachment":{"kind":"file","name":"menu.txt","ref":"file134","mime":"text/plain","size":4},"person":"telegram:1009"}}', 'pending', NULL, NULL, 1799066962.194124, NULL);
INSERT INTO outbox VALUES (26, 'ta7xzgahuifo0', 'telegram:1002', 'ta7xzgahuifo', 'send', NULL, 'sent', '137', NULL, 1799066962.204434, 1799066962.206686);
INSERT INTO outbox VALUES (27, 'n25nf6vvku2g0', 'telegram:1004', 'n25nf6vvku2g', 'send', NULL, 'sent', '139', NULL, 1799066962.2145238, 1799066962.2166781);
INSERT INTO outbox VALUES (28, 'n25nf6vvku2g1', 'telegram:1004', 'n25nf6vvku2g', 'send', NULL, 'sent', '140', NULL, 1799066962.2145362, 1799066962.217944);
INSERT INTO outbox VALUES (29, 'n25nf6vvku2g2', 'telegram:1004', 'n25nf6vvku2g', 'send', '{"kind":"send","message":{"bubble":{"text":"Three."},"nonce":"n25nf6vvku2g2","created_at":1799066962.2145386,"silent":true}}', 'pending', NULL, NULL, 1799066962.2145386, NULL);
INSERT INTO outbox VALUES (30, 'n25nf6vvku2g3', 'telegram:1004', 'n25nf6vvku2g', 'send', '{"kind":"send","message":{"bubble":{"text":"Four."},"nonce":"n25nf6vvku2g3","created_at":1799066962.2145405,"silent":true}}', 'pending', NULL, NULL, 1799066962.2145405, NULL);
INSERT INTO outbox VALUES (31, 'yho3n7swkc4iau64dlz0', 'telegram:1003', 'yho3n7swkc4i', 'send', NULL, 'sent', '142', NULL, 1799066962.2272172, 1799066962.229018);
INSERT INTO outbox VALUES (32, 'kgoamiovwobw0', 'web:main', NULL, 'send', NULL, 'sent', 'kgoamiovwobw0', NULL, 1799066962.260966, 1799066962.262458);
INSERT INTO outbox VALUES (33, 'pist4tehj4h50', 'web:main', 'pist4tehj4h5', 'send', '{"kind":"send","message":{"bubble":{"text":"It is Lisbon."},"nonce":"pist4tehj4h50","created_at":1799066962.269141}}', 'pending', NULL, NULL, 1799066962.269141, NULL);
INSERT INTO files VALUES ('whjyoej3wgorf0', 'telegram:1001', 'photo.jpg', 'image/png', 1799066960.1850321, X'89504e470d0a1a0a0000000d49484452000000080000000808020000004b6d29dc0000001349444154789c63fc7f9d012b60c22e3c582500739a01e6fd0dc8f60000000049454e44ae426082');
INSERT INTO files VALUES ('f3ji5x6kdml4f0', 'telegram:1001', 'harvest.txt', 'text/plain', 1799066960.197394, X'3430206a617273206f6620686f6e6579');
INSERT INTO accounts VALUES ('slack:U1', 'telegram:1001', 'Person1', NULL);
INSERT INTO accounts VALUES ('telegram:1007', 'telegram:1007', 'Person7', 'member');
INSERT INTO pairing_requests VALUES ('telegram:1006', 'telegram:1006', 'BKYW-DJU9', 'Person6', 'telegram:1006', 'en', 'pending', 1799066960.269854, 1799153360.269854);
INSERT INTO claim_codes VALUES ('74d5ac44bdee9528c949e6c560b1dfacd47e70f1cd9808b6c050e036d8fc98c3', 1799070560.1282876);
INSERT INTO usage VALUES ('telegram:1001', '2027-01-04', 824, 0.0, 5);
INSERT INTO usage VALUES ('slack:U1', '2027-01-04', 110, 0.0, 1);
INSERT INTO usage VALUES ('telegram:1005', '2027-01-04', 220, 0.0, 1);
INSERT INTO usage VALUES ('telegram:1009', '2027-01-04', 110, 0.0, 1);
INSERT INTO usage VALUES ('telegram:1002', '2027-01-04', 110, 0.0, 1);
INSERT INTO usage VALUES ('telegram:1004', '2027-01-04', 110, 0.0, 1);
INSERT INTO usage VALUES ('web:you', '2027-01-04', 110, 0.0, 1);
INSERT INTO minutes VALUES ('telegram:1007', 1799066960.0, 'refusals', 1);
INSERT INTO minutes VALUES ('telegram:1006', 1799066960.0, 'refusals', 1);
INSERT INTO tool_lists VALUES ('bank', '3f23b776f1cfb45d8133a5a0b6f08c075c3d629c4eec0b9e05b5c9fd97d9db82', '[{"name":"write","description":"","parameters":{"type":"object"},"read_only":false}]');
INSERT INTO tool_lists VALUES ('diary', '3f23b776f1cfb45d8133a5a0b6f08c075c3d629c4eec0b9e05b5c9fd97d9db82', '[{"name":"write","description":"","parameters":{"type":"object"},"read_only":false}]');
INSERT INTO knowledge_files VALUES ('office.md', '0a783b007b66446bce9c2a85a9d69566ed5c3563c3c209081beae31b6a6c1e58');
INSERT INTO knowledge_passages VALUES (1, 'office.md', 0, 'Parking', 'Bicycles go in the cellar.', 'offic park bicycl go in the cellar');
INSERT INTO web_notes VALUES ('kgoamiovwobw0', 'web:main', 'web:you', 'I have saved nothing about you.', '[]', 1799066962.260966);
INSERT INTO memories VALUES (1, 'telegram:1001', 'telegram:1001', 'Keeps bees');
INSERT INTO time_zones VALUES ('telegram:1001', 'Asia/Tokyo');
INSERT INTO time_zones VALUES ('telegram:1005', 'Asia/Tokyo');
INSERT INTO reminders VALUES ('fnf4la3l', 'telegram:1005', 'telegram:1005', 'telegram', 1, NULL, '{"id": "1005", "name": "Person5", "locale": "en", "is_bot": false, "roles": []}', 'Tea', NULL, 1799067143);
INSERT INTO reminders VALUES ('2wr5j64o', 'telegram:1005', 'telegram:1005', 'telegram', 1, NULL, '{"id": "1005", "name": "Person5", "locale": "en", "is_bot": false, "roles": []}', 'Dentist', NULL, 1799246963);
INSERT INTO reminders VALUES ('mi3mqcx3', 'telegram:1005', 'telegram:1005', 'telegram', 1, NULL, '{"id": "1005", "name": "Person5", "locale": "en", "is_bot": false, "roles": []}', 'Anniversary', '52 21 4 1 *', 1799067120);
INSERT INTO relayed VALUES ('2q6ivmsdknuj', 'telegram:-1001000000001', '129', 'slack:C1', 'telegram:1009', 'Person9', '**Person9** · Telegram', '@Bridge\_bot Greet us', 'Greet us', '2q6ivmsdknuj', 0, '2q6ivmsdknuj0', 0, 1799066962.1538856);
INSERT INTO relayed VALUES ('r6vgfgrgm6tl', 'telegram:-1001000000001', '131', 'slack:C1', 'telegram:1009', 'Person9', '**Person9** · Telegram', 'Lunch at one', 'Lunch at one', 'r6vgfgrgm6tl', 0, 'r6vgfgrgm6tl0', 0, 1799066962.174835);
INSERT INTO relayed VALUES ('gqe6o4nqq4zp', 'slack:C1', '1799066962.170702', 'telegram:-1001000000001', 'slack:U8', 'Person8', '**Person8** · Slack', 'Who has the key?', 'Who has the key?', 'gqe6o4nqq4zp', 0, 'gqe6o4nqq4zp0', 0, 1799066962.1760693);
INSERT INTO relayed VALUES ('xvp6nfshw3x5', 'telegram:-1001000000001', '133', 'slack:C1', 'telegram:1009', 'Person9', '**Person9** · Telegram', 'Anyone there?', 'Anyone there?', 'xvp6nfshw3x5', 0, 'xvp6nfshw3x50', 0, 1799066962.187126);
INSERT INTO relayed VALUES ('npj3qdbgm55a', 'telegram:-1001000000001', '135', 'slack:C1', 'telegram:1009', 'Person9', '**Person9** · Telegram', 'The menu', 'The menu', 'npj3qdbgm55a', 0, 'npj3qdbgm55a0', 1, 1799066962.194143);
INSERT INTO links VALUES ('slack:U1', 'telegram:1001', 'slack:D1', 'telegram:1001', 'slack:D1');
COMMIT;
