-- The jobs that a process is working on, or that wait for their retry.
CREATE TABLE calculator.leases (
    -- The id of what the job concerns.
    id uuid PRIMARY KEY,
    -- Null while the job waits for its retry.
    token uuid,
    ends_at timestamptz NOT NULL,
    failures integer NOT NULL DEFAULT 0
);

ALTER TABLE calculator.recomputations DROP time_outs;

DROP TRIGGER notify_change ON calculator.recomputations;
CREATE TRIGGER notify_change AFTER INSERT OR DELETE ON calculator.recomputations
    FOR EACH ROW EXECUTE FUNCTION calculator.notify_change();
