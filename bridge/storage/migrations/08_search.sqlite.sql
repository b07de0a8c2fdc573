CREATE VIRTUAL TABLE knowledge_index USING fts5(
    terms, content = knowledge_passages, content_rowid = id, tokenize = ascii
);
CREATE TRIGGER knowledge_added AFTER INSERT ON knowledge_passages BEGIN
    INSERT INTO knowledge_index (rowid, terms) VALUES (new.id, new.terms);
END;
CREATE TRIGGER knowledge_removed AFTER DELETE ON knowledge_passages BEGIN
    INSERT INTO knowledge_index (knowledge_index, rowid, terms) VALUES ('delete', old.id, old.terms);
END;
