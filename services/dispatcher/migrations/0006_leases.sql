-- The jobs that a process is working on, or that wait for their retry.
CREATE TABLE dispatcher.leases (
    -- The id of what the job concerns.
    id uuid PRIMARY KEY,
    -- Null while the job waits for its retry.
    token uuid,
    ends_at timestamptz NOT NULL,
    failures integer NOT NULL DEFAULT 0
);

ALTER TABLE dispatcher.deliveries DROP leased_until;
ALTER TABLE dispatcher.timers ADD id uuid PRIMARY KEY DEFAULT gen_random_uuid();

DROP TRIGGER notify_change ON dispatcher.deliveries;
CREATE TRIGGER notify_change AFTER INSERT OR UPDATE OF due_at, status ON dispatcher.deliveries
    FOR EACH ROW WHEN (NEW.due_at IS NOT NULL) EXECUTE FUNCTION dispatcher.notify_change();
