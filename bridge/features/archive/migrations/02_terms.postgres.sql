-- A term is a hash of a word and its conversation. These are ordinary tables, since a full-text index of the
-- database's own keeps deleted words on disk. The triggers take a row's terms away with it, whoever deletes or edits it.

CREATE FUNCTION unindex() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format('DELETE FROM %I WHERE line = $1', TG_TABLE_NAME || '_terms') USING OLD.id;
    IF TG_OP = 'UPDATE' THEN
        UPDATE indexed_rows SET through = OLD.id - 1
            WHERE conversation = OLD.conversation AND shelf = TG_TABLE_NAME AND through >= OLD.id;
    END IF;
    RETURN NULL;
END $$;

CREATE TABLE transcript_terms (term INTEGER NOT NULL, line INTEGER NOT NULL, PRIMARY KEY (term, line));
CREATE INDEX transcript_terms_of_line ON transcript_terms (line);
CREATE TRIGGER transcript_changed AFTER DELETE OR UPDATE OF text ON transcript
    FOR EACH ROW EXECUTE FUNCTION unindex();

CREATE TABLE overheard_lines_terms (term INTEGER NOT NULL, line INTEGER NOT NULL, PRIMARY KEY (term, line));
CREATE INDEX overheard_lines_terms_of_line ON overheard_lines_terms (line);
CREATE TRIGGER overheard_lines_changed AFTER DELETE OR UPDATE OF text, enclosed ON overheard_lines
    FOR EACH ROW EXECUTE FUNCTION unindex();
