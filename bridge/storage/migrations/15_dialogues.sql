-- In a thread, the person whom the bot answers without a mention. Empty for nobody, and NULL until someone has spoken.
ALTER TABLE chats ADD partner TEXT;

UPDATE chats SET partner = (
    SELECT CASE WHEN count(DISTINCT person) = 1 THEN min(person) ELSE '' END
    FROM transcript WHERE transcript.conversation = chats.conversation AND role = 'user'
) WHERE joined = 1 AND private = 0 AND chat LIKE '%/%';

ALTER TABLE chats DROP COLUMN joined;
