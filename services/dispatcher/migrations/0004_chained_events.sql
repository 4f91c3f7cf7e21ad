-- Each event that an action's `then` has emitted. Its timer cannot say so once it is cancelled or has fired.
CREATE TABLE dispatcher.chained_events (
    id uuid PRIMARY KEY,
    -- The event whose delivery emitted it.
    cause_id uuid NOT NULL REFERENCES dispatcher.events ON DELETE CASCADE
);
CREATE INDEX ON dispatcher.chained_events (cause_id);
