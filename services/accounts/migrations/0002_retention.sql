-- Null keeps everything.
ALTER TABLE accounts.workspaces ADD retention_days integer;
