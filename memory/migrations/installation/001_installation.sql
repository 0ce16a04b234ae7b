-- People admitted in chat. Those named in the settings are not here.
CREATE TABLE people (
    id TEXT PRIMARY KEY,
    owner INTEGER NOT NULL
);

-- Where each owner last wrote to the bot directly, which is where alerts go.
CREATE TABLE owner_chats (
    person TEXT PRIMARY KEY,
    address TEXT NOT NULL
);

-- A chat that changed its id keeps its first one inside Worktop.
CREATE TABLE moves (
    platform TEXT NOT NULL,
    first TEXT NOT NULL,
    latest TEXT NOT NULL,
    PRIMARY KEY (platform, first)
);

-- The spender is a person, a workspace, or '' for the whole installation.
CREATE TABLE spend (
    day TEXT NOT NULL,
    spender TEXT NOT NULL,
    charge REAL NOT NULL DEFAULT 0,
    allowed REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (day, spender)
);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    workspace TEXT NOT NULL,
    person TEXT NOT NULL,
    action TEXT NOT NULL
);
