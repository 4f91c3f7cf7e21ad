-- Every write raises this one row and stamps what it changed with the new number. The row's lock
-- makes the numbers commit in order, so a poll for greater ones misses nothing.
CREATE TABLE ingest.changes (latest bigint NOT NULL);
INSERT INTO ingest.changes VALUES (0);

-- A replica, kept by dataset events. `source_version` is also the record of which were handled.
CREATE TABLE ingest.datasets (
    id uuid PRIMARY KEY,
    source_version integer NOT NULL,
    -- Null once the dataset is deleted.
    snapshot json
);

CREATE TABLE ingest.groups (
    id uuid PRIMARY KEY,
    key integer GENERATED ALWAYS AS IDENTITY UNIQUE,
    workspace_id uuid NOT NULL,
    name text NOT NULL,
    time_zone text,
    -- Null while the group is detached.
    dataset_id uuid REFERENCES ingest.datasets,
    configuration_key integer NOT NULL,
    deleted boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL,
    change bigint NOT NULL
);
CREATE INDEX ON ingest.groups (workspace_id, id);
CREATE INDEX ON ingest.groups (dataset_id);
CREATE INDEX ON ingest.groups (change);

-- Rows are never changed or deleted: readings and runs refer to them.
CREATE TABLE ingest.configurations (
    key integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    group_id uuid NOT NULL REFERENCES ingest.groups DEFERRABLE INITIALLY DEFERRED,
    dataset json,
    bindings json NOT NULL,
    max_age_seconds integer NOT NULL
);

CREATE TABLE ingest.devices (
    id uuid PRIMARY KEY,
    key integer GENERATED ALWAYS AS IDENTITY UNIQUE,
    group_id uuid NOT NULL REFERENCES ingest.groups,
    name text NOT NULL,
    sensor_type text,
    token_hash bytea NOT NULL UNIQUE,
    deleted boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL,
    change bigint NOT NULL
);
CREATE INDEX ON ingest.devices (group_id, id);
CREATE INDEX ON ingest.devices (change);
