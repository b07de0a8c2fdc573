ALTER TABLE knowledge_passages ADD vector tsvector
    GENERATED ALWAYS AS (array_to_tsvector(array_remove(string_to_array(terms, ' '), ''))) STORED;
CREATE INDEX knowledge_index ON knowledge_passages USING gin (vector) WITH (fastupdate = off);
