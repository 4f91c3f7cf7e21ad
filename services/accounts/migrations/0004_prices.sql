-- As the API takes them.
ALTER TABLE accounts.workspaces ADD prices jsonb NOT NULL DEFAULT '{}';
