CREATE TABLE todos (
    id INTEGER PRIMARY KEY,
    person TEXT NOT NULL,
    chat TEXT NOT NULL,
    task TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX todos_of_person ON todos (person);
