-- The names of the inputs that each run stores for itself. Null until it is copied from ingest.
ALTER TABLE runs.configurations ADD measured text[];
CREATE INDEX ON runs.configurations (group_key);

-- In which hours a batch was seen in the kiln. A revision can outdate a row, so it is only a hint.
CREATE TABLE runs.batch_hours (
    group_key integer,
    batch text,
    hour timestamptz,
    first_at timestamptz NOT NULL,
    PRIMARY KEY (group_key, batch, hour)
);

-- Values of a batch's charge that came apart from its cycle, however long before or after.
CREATE TABLE runs.batch_notes (
    group_key integer,
    batch text,
    at timestamptz,
    revision bigint NOT NULL,
    charge bytea NOT NULL,
    PRIMARY KEY (group_key, batch, at)
);

-- Every row is frozen: retention writes it as it removes the quarter's runs. See books.rs.
ALTER TABLE runs.quarter_hours DROP frozen;
