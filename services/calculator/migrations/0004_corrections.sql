-- A row with an edit is no recomputation: it revises the runs after an annotation, an entry or an
-- import that was taken back. It has no end, and is deleted when it is done. See edit.rs.
ALTER TABLE calculator.recomputations ADD edit jsonb;

CREATE TABLE calculator.annotations (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    group_key integer NOT NULL,
    group_id uuid NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL,
    text text NOT NULL,
    -- "all", or an array of inputs' names.
    exclude jsonb,
    exclude_from_baselines boolean NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON calculator.annotations (group_key, ends_at);

-- Their values also stand among the readings, as those of the device 0.
CREATE TABLE calculator.entries (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    group_key integer NOT NULL,
    group_id uuid NOT NULL,
    at timestamptz NOT NULL,
    "values" json NOT NULL,
    reason text,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON calculator.entries (group_key, at);

-- An import's readings are stored as those of a device whose key is the negative of this one.
CREATE TABLE calculator.imports (
    key integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id uuid NOT NULL UNIQUE,
    workspace_id uuid NOT NULL,
    group_key integer NOT NULL,
    group_id uuid NOT NULL,
    device_key integer NOT NULL,
    device_id uuid NOT NULL,
    name text,
    file_hash bytea NOT NULL,
    options_hash bytea NOT NULL,
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    -- The mean time between readings, in the part of the file where that is longest.
    step_seconds integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL,
    -- The row stays, so that parts which are still queued are dropped.
    removed_at timestamptz
);
CREATE INDEX ON calculator.imports (group_key, file_hash);
