-- How far each consumer of a queue has come; see libs/bus/src/progress.rs.
CREATE UNLOGGED TABLE ingest.consumers (
    id uuid PRIMARY KEY,
    queue text NOT NULL,
    settled_until timestamptz NOT NULL,
    -- Of that queue, as the broker counts them.
    consumers integer NOT NULL,
    noted_at timestamptz NOT NULL
);
