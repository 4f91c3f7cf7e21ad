-- A list or a count reads only the reports that it finds.
CREATE INDEX ON sender.reports (group_id, id);
CREATE INDEX ON sender.reports (workspace_id, kind, id);
CREATE INDEX ON sender.reports (workspace_id, status, id);
CREATE INDEX ON sender.reports (workspace_id, standing, id);

-- One row: when runs was last asked whose old history has changed.
CREATE TABLE sender.history_check (checked_at timestamptz NOT NULL);
INSERT INTO sender.history_check VALUES (now());
