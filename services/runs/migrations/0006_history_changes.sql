-- When the group's old history last changed, to within ten minutes. Reports on old periods are
-- compared with the history again only after that.
ALTER TABLE runs.groups ADD history_changed_at timestamptz NOT NULL DEFAULT 'epoch';
