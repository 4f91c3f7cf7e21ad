CREATE TABLE accounts.workspaces (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    created_at timestamptz NOT NULL
);

CREATE TABLE accounts.tokens (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL REFERENCES accounts.workspaces,
    name text NOT NULL,
    role text NOT NULL CHECK (role IN ('viewer', 'engineer', 'admin')),
    instance_admin boolean NOT NULL,
    hash bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL,
    -- A revoked token keeps its row, so that the next start cannot register it again.
    revoked boolean NOT NULL DEFAULT false
);
CREATE INDEX ON accounts.tokens (workspace_id, id);
