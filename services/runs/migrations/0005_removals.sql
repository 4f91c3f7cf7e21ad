-- The ranges whose readings were taken back. A run of an earlier revision that comes late is not saved there.
CREATE TABLE runs.removals (
    group_key integer NOT NULL REFERENCES runs.groups ON DELETE CASCADE,
    revision bigint NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL
);
CREATE INDEX ON runs.removals (group_key, revision);

-- The highest revision among them, so that nearly no saver needs to look.
ALTER TABLE runs.groups ADD last_removal bigint NOT NULL DEFAULT 0;
