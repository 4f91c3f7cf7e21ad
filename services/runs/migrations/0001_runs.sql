-- The groups that have runs or receipts. Whoever saves a group's runs holds its row's lock.
CREATE TABLE runs.groups (
    key integer PRIMARY KEY,
    id uuid NOT NULL UNIQUE,
    workspace_id uuid NOT NULL
);
CREATE INDEX ON runs.groups (workspace_id);

-- What the runs of one configuration share, so that they keep their meaning on their own.
CREATE TABLE runs.configurations (
    key integer PRIMARY KEY,
    group_key integer NOT NULL,
    dataset_id uuid NOT NULL,
    dataset_version integer NOT NULL,
    calculation_type text NOT NULL,
    -- In canonical units, without the inputs that each run stores for itself.
    constants json NOT NULL,
    max_age_seconds integer NOT NULL
);
CREATE INDEX ON runs.configurations (dataset_id);

-- Runs from telemetry, in packed blocks; see libs/timeline and stored.rs.
CREATE TABLE runs.blocks (
    group_key integer,
    starts_at timestamptz,
    data bytea NOT NULL,
    PRIMARY KEY (group_key, starts_at)
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE runs.blocks ALTER data SET STORAGE EXTERNAL;

-- Runs asked for through the API. They are few, and each is kept as it is served.
CREATE TABLE runs.manual_runs (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    dataset_id uuid NOT NULL,
    at timestamptz NOT NULL,
    run json NOT NULL
);
CREATE INDEX ON runs.manual_runs (workspace_id, at, id);

-- One row for the requests of one batch that were accepted in one second; see receipts.rs.
CREATE TABLE runs.receipts (
    accepted_in timestamptz NOT NULL,
    parts bytea NOT NULL
);
ALTER TABLE runs.receipts ALTER parts SET STORAGE EXTERNAL;
CREATE INDEX ON runs.receipts (accepted_in);

-- Reserved for summaries by bucket: totals for each quarter of an hour in UTC, which serve every
-- zone. A frozen row has outlived its runs. Nothing writes to it yet.
CREATE TABLE runs.quarter_hours (
    group_key integer,
    starts_at timestamptz,
    totals bytea NOT NULL,
    frozen boolean NOT NULL DEFAULT false,
    PRIMARY KEY (group_key, starts_at)
);
