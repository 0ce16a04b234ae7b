-- Times are seconds since the epoch. Ids reach people and the model, so none is ever reused.

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    scope TEXT NOT NULL,
    reads_shared INTEGER NOT NULL,
    opener TEXT NOT NULL,
    folder TEXT NOT NULL DEFAULT '',
    crowded INTEGER NOT NULL DEFAULT 0,
    stale INTEGER NOT NULL DEFAULT 0,
    closed INTEGER NOT NULL DEFAULT 0,
    created REAL NOT NULL
);
CREATE INDEX sessions_by_conversation ON sessions (conversation);

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions,
    requester TEXT NOT NULL,
    requester_name TEXT NOT NULL,
    title TEXT NOT NULL,
    address TEXT NOT NULL,
    message TEXT NOT NULL,
    replay TEXT NOT NULL,
    origin TEXT NOT NULL DEFAULT 'chat',
    job INTEGER,
    pinned INTEGER,
    parent INTEGER REFERENCES tasks,
    status TEXT NOT NULL DEFAULT 'queued',
    progress TEXT NOT NULL DEFAULT '',
    crashes INTEGER NOT NULL DEFAULT 0,
    steps_at_crash INTEGER NOT NULL DEFAULT 0,
    lessons_left INTEGER NOT NULL DEFAULT 0,
    veiled INTEGER NOT NULL DEFAULT 0,
    forgotten INTEGER NOT NULL DEFAULT 0,
    seconds REAL NOT NULL DEFAULT 0,
    created REAL NOT NULL,
    started REAL NOT NULL DEFAULT 0
);
CREATE INDEX tasks_by_session ON tasks (session);
CREATE INDEX tasks_by_status ON tasks (session, status);
CREATE INDEX tasks_open ON tasks (status) WHERE status IN ('queued', 'running', 'parked');
CREATE INDEX tasks_to_learn_from ON tasks (lessons_left) WHERE lessons_left > 0;

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions,
    task INTEGER NOT NULL REFERENCES tasks,
    kind TEXT NOT NULL,
    time REAL NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX events_by_task ON events (task);
CREATE INDEX events_by_session ON events (session);
CREATE INDEX frames ON events (session) WHERE kind = 'Framed';

-- A row outlives its payload, so that a redelivery is known for what it is.
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL,
    sender TEXT NOT NULL,
    message TEXT NOT NULL,
    sent REAL NOT NULL,
    received REAL NOT NULL,
    task INTEGER REFERENCES tasks,
    role TEXT,
    payload TEXT
);
CREATE INDEX inbox_by_conversation ON inbox (conversation, sent);
CREATE INDEX inbox_waiting ON inbox (task, conversation) WHERE payload IS NOT NULL;
CREATE INDEX inbox_by_sender ON inbox (sender, task) WHERE payload IS NOT NULL;

CREATE TABLE questions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER NOT NULL REFERENCES tasks,
    text TEXT NOT NULL,
    candidates TEXT NOT NULL,
    for_owner INTEGER NOT NULL,
    asked REAL NOT NULL,
    closed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX questions_open ON questions (task) WHERE NOT closed;

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    question INTEGER REFERENCES questions,
    sent TEXT NOT NULL DEFAULT '[]',
    created REAL NOT NULL,
    payload TEXT,
    file BLOB
);
CREATE INDEX outbox_waiting ON outbox (conversation) WHERE payload IS NOT NULL;
CREATE INDEX outbox_by_question ON outbox (question) WHERE question IS NOT NULL;

CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks,
    person TEXT NOT NULL,
    purpose TEXT NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cost REAL,
    charge REAL NOT NULL,
    time REAL NOT NULL
);
CREATE INDEX calls_by_task ON calls (task, charge);
CREATE INDEX calls_by_time ON calls (time);
