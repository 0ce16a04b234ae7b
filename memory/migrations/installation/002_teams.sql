-- A team is a Slack workspace (T…), or a whole Enterprise Grid organisation (E…).

-- Teams that an owner allowed in chat. Those named in the settings are not here.
CREATE TABLE allowed_teams (
    id TEXT PRIMARY KEY
);

CREATE TABLE installs (
    team TEXT PRIMARY KEY,
    enterprise TEXT NOT NULL,
    token TEXT NOT NULL,
    bot_user TEXT NOT NULL,
    time REAL NOT NULL
);

-- The workspaces that an organisation-wide install has been heard from.
CREATE TABLE grid_workspaces (
    workspace TEXT PRIMARY KEY,
    enterprise TEXT NOT NULL
);

-- People admitted to one team alone.
CREATE TABLE team_people (
    team TEXT NOT NULL,
    person TEXT NOT NULL,
    owner INTEGER NOT NULL,
    PRIMARY KEY (team, person)
);

-- Installs that were begun, and whose browser has yet to come back from Slack.
CREATE TABLE oauth_states (
    state TEXT PRIMARY KEY,
    expires REAL NOT NULL
);
CREATE INDEX oauth_states_by_expiry ON oauth_states (expires);
