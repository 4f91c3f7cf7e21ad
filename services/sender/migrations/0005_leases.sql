-- The jobs that a process is working on, or that wait for their retry.
CREATE TABLE sender.leases (
    -- The id of what the job concerns.
    id uuid PRIMARY KEY,
    -- Null while the job waits for its retry.
    token uuid,
    ends_at timestamptz NOT NULL,
    failures integer NOT NULL DEFAULT 0
);

INSERT INTO sender.leases (id, ends_at) SELECT id, queued_until FROM sender.reports WHERE queued_until IS NOT NULL;
ALTER TABLE sender.reports DROP queued_until;

DROP TRIGGER notify_change ON sender.reports;
CREATE TRIGGER notify_change AFTER INSERT OR UPDATE OF due_at, recheck_at ON sender.reports
    FOR EACH ROW WHEN (least(NEW.due_at, NEW.recheck_at) IS NOT NULL) EXECUTE FUNCTION sender.notify_change();
