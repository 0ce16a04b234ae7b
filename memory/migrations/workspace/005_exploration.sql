-- It has its one row while exploration is on.
CREATE TABLE exploring (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    switch TEXT NOT NULL  -- JSON
);

CREATE TABLE explorations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    plan INTEGER NOT NULL REFERENCES tasks,  -- the task that paid for the planning call
    idea TEXT NOT NULL,  -- JSON
    state TEXT NOT NULL DEFAULT 'planned',
    task INTEGER REFERENCES tasks,
    report TEXT NOT NULL DEFAULT '',
    errors TEXT NOT NULL DEFAULT '{}',  -- JSON: each error with its fix
    finished REAL,
    reviewed_uses INTEGER  -- fixed 30 days after it finished
);
CREATE INDEX lessons_by_task ON lessons (task);
CREATE INDEX sop_versions_by_lesson ON sop_versions (lesson);
