-- `retention_days` is in force from `retention_starts_at`, or always if that is null.
-- Until then `earlier_retention_days` holds.
ALTER TABLE accounts.workspaces
    ADD retention_starts_at timestamptz,
    ADD earlier_retention_days integer,
    -- Runs has frozen the totals before this. It never decreases.
    ADD removed_before timestamptz;

-- The old and new values, by field, where the route records them.
ALTER TABLE accounts.audit ADD changes json;
