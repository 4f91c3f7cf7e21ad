-- Whoever changes a group's readings holds its row's lock.
CREATE TABLE calculator.groups (
    key integer PRIMARY KEY,
    revision bigint NOT NULL,
    -- The newest value of each key, and how long each bound key stays fresh. See memory.rs.
    memory bytea NOT NULL
) WITH (fillfactor = 50);

-- Packed blocks; see libs/timeline and moment.rs.
CREATE TABLE calculator.readings (
    group_key integer,
    starts_at timestamptz,
    data bytea NOT NULL,
    PRIMARY KEY (group_key, starts_at)
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.02);
ALTER TABLE calculator.readings ALTER data SET STORAGE EXTERNAL;

-- The time that the first request with each Idempotency-Key gave its reading.
CREATE TABLE calculator.idempotency_keys (
    device_key integer,
    key_hash bytea,
    stamped_at timestamptz NOT NULL,
    PRIMARY KEY (device_key, key_hash)
);
CREATE INDEX ON calculator.idempotency_keys (stamped_at);

-- Reserved for recomputation: a range of a group's readings, put under `configuration_key` on the
-- bulk lane and resumed from `done_until`. Nothing writes to it yet.
CREATE TABLE calculator.recomputations (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    group_key integer NOT NULL,
    configuration_key integer NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL,
    done_until timestamptz NOT NULL,
    failure text,
    created_at timestamptz NOT NULL
);
