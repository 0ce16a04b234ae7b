CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    session TEXT NOT NULL,
    position INTEGER NOT NULL,  -- within its session; ranking finds neighbours by it
    time TEXT NOT NULL,
    speaker TEXT NOT NULL,
    length INTEGER NOT NULL,
    task INTEGER,
    step INTEGER,
    author TEXT NOT NULL,
    imported_id TEXT,  -- JSON, so that a number comes back as a number
    fingerprint BLOB,  -- of an imported turn
    text TEXT NOT NULL
);
CREATE INDEX turns_in_order ON turns (scope, session, position);
CREATE INDEX turns_of_task ON turns (task) WHERE task IS NOT NULL;
CREATE UNIQUE INDEX turns_imported ON turns (fingerprint) WHERE fingerprint IS NOT NULL;

-- Holds text as memory/recall/words.py analyses it. The rowid is the turn's id.
CREATE VIRTUAL TABLE turn_words USING fts5(text, speaker, date, tokenize = 'ascii');
CREATE TRIGGER turn_deleted AFTER DELETE ON turns BEGIN
    DELETE FROM turn_words WHERE rowid = old.id;
END;

CREATE TABLE hidden_steps (task INTEGER NOT NULL, step INTEGER);
CREATE INDEX hidden_steps_of_task ON hidden_steps (task);
