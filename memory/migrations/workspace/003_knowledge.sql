CREATE TABLE lessons (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    task INTEGER,
    teacher TEXT NOT NULL,
    date TEXT NOT NULL,
    refused TEXT NOT NULL,  -- JSON
    undone INTEGER NOT NULL DEFAULT 0
);

-- A row is one revision of a fact. A scope sees the last revision in each lineage, its own first.
CREATE TABLE facts (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    id INTEGER,  -- the fact's first revision
    lineage INTEGER,  -- the id of the shared fact that this one shadows, or else its own
    scope TEXT NOT NULL,
    topic TEXT NOT NULL,
    text TEXT NOT NULL,
    gist TEXT NOT NULL,  -- equal for near-duplicates
    quote TEXT NOT NULL,
    source TEXT NOT NULL,
    task INTEGER,
    step INTEGER,
    teacher TEXT NOT NULL,
    date TEXT NOT NULL,
    rule INTEGER NOT NULL,
    binds_everyone INTEGER NOT NULL,
    on_trial INTEGER NOT NULL,  -- seen by nobody until its lesson is kept
    echo INTEGER NOT NULL,  -- never shown: one more source to hide when the fact is forgotten
    lesson INTEGER REFERENCES lessons
);
CREATE INDEX facts_by_id ON facts (id);
CREATE INDEX facts_by_lineage ON facts (lineage);
CREATE INDEX facts_by_gist ON facts (gist);
CREATE VIRTUAL TABLE fact_words USING fts5(topic, text, tokenize = 'ascii');
CREATE TRIGGER fact_deleted AFTER DELETE ON facts BEGIN
    DELETE FROM fact_words WHERE rowid = old.revision;
END;

CREATE TABLE sops (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    disabled INTEGER NOT NULL DEFAULT 0,
    last_version INTEGER NOT NULL DEFAULT 0,  -- an undone version's number is not used again
    pardoned INTEGER NOT NULL DEFAULT 0,  -- uses up to this id neither demote nor retire
    UNIQUE (name, scope)
);

CREATE TABLE sop_versions (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    sop INTEGER NOT NULL REFERENCES sops ON DELETE CASCADE,
    version INTEGER NOT NULL,
    author TEXT NOT NULL,
    author_name TEXT NOT NULL,
    date TEXT NOT NULL,
    verified INTEGER NOT NULL,
    on_trial INTEGER NOT NULL,
    lesson INTEGER REFERENCES lessons,
    category TEXT NOT NULL,
    description TEXT NOT NULL,
    usage TEXT,  -- NULL without a script
    evidence TEXT NOT NULL,  -- JSON
    procedure TEXT NOT NULL  -- JSON, without the files
);
CREATE INDEX sop_versions_in_order ON sop_versions (sop, version, on_trial, author);
CREATE VIRTUAL TABLE sop_words USING fts5(name, summary, body, tokenize = 'ascii');
CREATE TRIGGER sop_version_deleted AFTER DELETE ON sop_versions BEGIN
    DELETE FROM sop_words WHERE rowid = old.revision;
END;

CREATE TABLE sop_files (
    revision INTEGER NOT NULL REFERENCES sop_versions ON DELETE CASCADE,
    helper INTEGER NOT NULL,  -- of the script; otherwise a file of an imported skill
    path TEXT NOT NULL,
    executable INTEGER NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX sop_files_of_version ON sop_files (revision);

CREATE TABLE sop_approvals (
    revision INTEGER NOT NULL REFERENCES sop_versions ON DELETE CASCADE,
    scope TEXT NOT NULL,
    person TEXT NOT NULL,
    PRIMARY KEY (revision, scope, person)
) WITHOUT ROWID;

-- No text, and read only by the scopes that can read `scope`.
CREATE TABLE sop_uses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sop INTEGER NOT NULL REFERENCES sops ON DELETE CASCADE,
    version INTEGER NOT NULL,
    scope TEXT NOT NULL,
    task INTEGER,
    kind TEXT NOT NULL,
    date TEXT NOT NULL,
    recorded TEXT NOT NULL,  -- how the use itself ended
    settled TEXT,  -- how its task was judged later
    outcome TEXT AS (
        iif(kind = 'replay' AND recorded = 'failed', recorded, coalesce(settled, recorded))
    ),
    calls INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    cost REAL NOT NULL,
    seconds REAL NOT NULL
);
CREATE INDEX sop_uses_of_version ON sop_uses (sop, version);
CREATE INDEX sop_uses_of_task ON sop_uses (task);
