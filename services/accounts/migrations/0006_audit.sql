-- Written before the change is passed on, so that no change is without its entry.
CREATE TABLE accounts.audit (
    id uuid PRIMARY KEY,
    at timestamptz NOT NULL,
    workspace_id uuid REFERENCES accounts.workspaces ON DELETE CASCADE,
    user_id uuid REFERENCES accounts.users ON DELETE SET NULL,
    token_id uuid,
    action text NOT NULL,
    subject_id uuid,
    created_id uuid,
    status smallint
);
CREATE INDEX ON accounts.audit (workspace_id, id);
CREATE INDEX ON accounts.audit (user_id);
CREATE INDEX ON accounts.audit (at);
