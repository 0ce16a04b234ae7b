CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER NOT NULL REFERENCES tasks,
    platform TEXT NOT NULL,
    timing TEXT NOT NULL,
    work TEXT NOT NULL,
    state TEXT NOT NULL,
    due REAL NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    script_failures INTEGER NOT NULL DEFAULT 0,
    last_output TEXT NOT NULL DEFAULT '',
    created REAL NOT NULL
);

-- What jobs posted, until the conversation's next request has carried it to the agent.
CREATE TABLE reports (
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL,
    conversation TEXT NOT NULL,
    requester TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX reports_by_conversation ON reports (conversation);

-- What the platform last told of a person, for work that runs while they are away.
CREATE TABLE people (
    person TEXT PRIMARY KEY,
    zone TEXT NOT NULL DEFAULT '',
    full_member INTEGER NOT NULL DEFAULT 0
);
