-- The names of the inputs that each run stores for itself. Null until it is copied from ingest.
ALTER TABLE runs.configurations ADD measured text[], ADD has_meters boolean NOT NULL DEFAULT false;
CREATE INDEX ON runs.configurations (group_key);

-- The next three tables find in the blocks what bears on times far from its own. See mentions.rs.

-- In which hours a batch was seen in the kiln. A revision can outdate a row, so it is only a hint.
CREATE TABLE runs.batch_hours (
    group_key integer,
    batch text,
    hour timestamptz,
    first_at timestamptz NOT NULL,
    PRIMARY KEY (group_key, batch, hour)
);
CREATE INDEX ON runs.batch_hours (group_key, first_at);

-- Values of a batch's charge that came apart from its cycle, however long before or after.
CREATE TABLE runs.batch_notes (
    group_key integer,
    at timestamptz,
    batch text,
    charge bytea NOT NULL,
    PRIMARY KEY (group_key, at, batch)
);
CREATE INDEX ON runs.batch_notes (group_key, batch, at);

-- The runs whose meters tell of a long gap, and where that began.
CREATE TABLE runs.meter_gaps (
    group_key integer,
    at timestamptz,
    since timestamptz NOT NULL,
    PRIMARY KEY (group_key, at)
);

-- Every row is frozen: retention writes it as it removes the quarter's runs. See books.rs.
ALTER TABLE runs.quarter_hours DROP frozen;
