-- A term is a hash of a word and its conversation. These are ordinary tables, since a full-text index of the
-- database's own keeps deleted words on disk. The triggers take a row's terms away with it, whoever deletes or edits it.

CREATE TABLE transcript_terms (term INTEGER NOT NULL, line INTEGER NOT NULL, PRIMARY KEY (term, line))
    WITHOUT ROWID;
CREATE INDEX transcript_terms_of_line ON transcript_terms (line);
CREATE TRIGGER transcript_edited AFTER UPDATE OF text ON transcript BEGIN
    DELETE FROM transcript_terms WHERE line = old.id;
    UPDATE indexed_rows SET through = old.id - 1
        WHERE conversation = old.conversation AND shelf = 'transcript' AND through >= old.id;
END;
CREATE TRIGGER transcript_deleted AFTER DELETE ON transcript BEGIN
    DELETE FROM transcript_terms WHERE line = old.id;
    -- SQLite gives the ids of the latest rows out again.
    UPDATE indexed_rows SET through = (SELECT coalesce(max(id), 0) FROM transcript WHERE conversation = old.conversation)
        WHERE conversation = old.conversation AND shelf = 'transcript'
        AND NOT EXISTS (SELECT 1 FROM transcript WHERE conversation = old.conversation AND id >= through);
END;

CREATE TABLE overheard_lines_terms (term INTEGER NOT NULL, line INTEGER NOT NULL, PRIMARY KEY (term, line))
    WITHOUT ROWID;
CREATE INDEX overheard_lines_terms_of_line ON overheard_lines_terms (line);
CREATE TRIGGER overheard_lines_edited AFTER UPDATE OF text, enclosed ON overheard_lines BEGIN
    DELETE FROM overheard_lines_terms WHERE line = old.id;
    UPDATE indexed_rows SET through = old.id - 1
        WHERE conversation = old.conversation AND shelf = 'overheard_lines' AND through >= old.id;
END;
CREATE TRIGGER overheard_lines_deleted AFTER DELETE ON overheard_lines BEGIN
    DELETE FROM overheard_lines_terms WHERE line = old.id;
    -- SQLite gives the ids of the latest rows out again.
    UPDATE indexed_rows SET through = (SELECT coalesce(max(id), 0) FROM overheard_lines WHERE conversation = old.conversation)
        WHERE conversation = old.conversation AND shelf = 'overheard_lines'
        AND NOT EXISTS (SELECT 1 FROM overheard_lines WHERE conversation = old.conversation AND id >= through);
END;
