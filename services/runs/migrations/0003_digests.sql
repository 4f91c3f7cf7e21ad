-- What long summaries and trends need of each whole day in the group's zone. It can always be made
-- again from the runs, by whoever next asks; see digest.rs.
CREATE TABLE runs.digests (
    group_key integer REFERENCES runs.groups ON DELETE CASCADE,
    starts_at timestamptz,
    ends_at timestamptz NOT NULL,
    day bytea NOT NULL,
    hours bytea NOT NULL,
    PRIMARY KEY (group_key, starts_at)
);

ALTER TABLE runs.groups
    -- A digest that ends after this is out of date. Savers lower it.
    ADD changed_from timestamptz NOT NULL DEFAULT 'epoch',
    -- Raised when those are cleared away, so that a slow reader cannot put one back.
    ADD digest_round bigint NOT NULL DEFAULT 0;
