ALTER TABLE accounts.workspaces
    ADD suspended boolean NOT NULL DEFAULT false,
    -- Set by a deletion: the end of its grace.
    ADD erase_at timestamptz,
    -- The services that have erased their part.
    ADD erased_by text[] NOT NULL DEFAULT '{}';

-- Keeps their devices out of an ingest process that still has them in memory.
CREATE TABLE accounts.erased_workspaces (id uuid PRIMARY KEY);

CREATE TABLE accounts.users (
    id uuid PRIMARY KEY,
    -- In lower case.
    email text NOT NULL UNIQUE,
    name text NOT NULL,
    password_hash text NOT NULL,
    -- Only a confirmed one. Until then it stands in `letters`.
    phone text,
    instance_admin boolean NOT NULL,
    blocked boolean NOT NULL DEFAULT false,
    -- Raised with each `UserChanged`.
    version integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL
);

-- Null for a token that belongs to the workspace and not to a person.
ALTER TABLE accounts.tokens ADD user_id uuid REFERENCES accounts.users ON DELETE CASCADE;
CREATE INDEX ON accounts.tokens (user_id);

CREATE TABLE accounts.memberships (
    user_id uuid REFERENCES accounts.users ON DELETE CASCADE,
    workspace_id uuid REFERENCES accounts.workspaces ON DELETE CASCADE,
    role text NOT NULL CHECK (role IN ('viewer', 'engineer', 'admin')),
    created_at timestamptz NOT NULL,
    PRIMARY KEY (user_id, workspace_id)
);
CREATE INDEX ON accounts.memberships (workspace_id, user_id);

CREATE TABLE accounts.sessions (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES accounts.users ON DELETE CASCADE,
    hash bytea NOT NULL UNIQUE,
    address text,
    agent text,
    created_at timestamptz NOT NULL,
    -- When its last `UserSignedIn` was announced.
    announced_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON accounts.sessions (user_id, id);

-- Where each user has signed in from.
CREATE TABLE accounts.networks (
    user_id uuid REFERENCES accounts.users ON DELETE CASCADE,
    network text,
    PRIMARY KEY (user_id, network)
);

CREATE TABLE accounts.push_devices (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES accounts.users ON DELETE CASCADE,
    channel_id uuid NOT NULL,
    name text NOT NULL,
    target jsonb NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON accounts.push_devices (user_id, id);
CREATE INDEX ON accounts.push_devices USING hash (target);

-- What the dispatcher sends for accounts. A link's or a code's secret derives from the id and the
-- secret key, and a letter is deleted when it is used.
CREATE TABLE accounts.letters (
    id uuid PRIMARY KEY,
    purpose text NOT NULL CHECK (purpose IN ('invitation', 'reset', 'phone', 'support')),
    -- Who asked for it.
    user_id uuid REFERENCES accounts.users ON DELETE CASCADE,
    address text,
    -- The next three are an invitation's.
    workspace_id uuid REFERENCES accounts.workspaces ON DELETE CASCADE,
    role text,
    instance_admin boolean NOT NULL,
    -- For support.
    text text,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON accounts.letters (user_id);
CREATE INDEX ON accounts.letters (workspace_id, id);

CREATE TABLE accounts.allowances (
    key bytea PRIMARY KEY,
    taken integer NOT NULL,
    refused boolean NOT NULL,
    ends_at timestamptz NOT NULL
);

CREATE TABLE accounts.outbox (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id uuid NOT NULL,
    type text NOT NULL,
    created_at timestamptz NOT NULL,
    body text NOT NULL
);
