-- The jobs that a process is working on, or that wait for their retry.
CREATE TABLE datasets.leases (
    -- The id of what the job concerns.
    id uuid PRIMARY KEY,
    -- Null while the job waits for its retry.
    token uuid,
    ends_at timestamptz NOT NULL,
    failures integer NOT NULL DEFAULT 0
);
