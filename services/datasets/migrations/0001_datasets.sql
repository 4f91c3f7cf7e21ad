-- Every write raises this one row and stamps what it changed with the new number. The row's lock
-- makes the numbers commit in order, so a poll for greater ones misses nothing.
CREATE TABLE datasets.changes (latest bigint NOT NULL);
INSERT INTO datasets.changes VALUES (0);

CREATE TABLE datasets.datasets (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    -- Deletion raises it once more, to a number that has no row in `versions`.
    version integer NOT NULL,
    deleted boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL,
    change bigint NOT NULL
);
CREATE INDEX ON datasets.datasets (workspace_id, id);
CREATE INDEX ON datasets.datasets (change);

CREATE TABLE datasets.versions (
    dataset_id uuid REFERENCES datasets.datasets,
    version integer,
    name text NOT NULL,
    calculation_type text NOT NULL,
    comment text,
    -- json, not jsonb, to keep the order in which they were typed.
    parameters json NOT NULL,
    saved_at timestamptz NOT NULL,
    PRIMARY KEY (dataset_id, version)
);

CREATE TABLE datasets.outbox (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id uuid NOT NULL,
    type text NOT NULL,
    created_at timestamptz NOT NULL,
    body text NOT NULL
);
