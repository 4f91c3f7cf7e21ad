-- A rule on sensors has an open alert for each input.
DROP INDEX alerts.alerts_rule_id_device_id_idx;
CREATE UNIQUE INDEX open_alerts ON alerts.alerts (rule_id, device_id, (facts->>'metric')) NULLS NOT DISTINCT
    WHERE resolved_at IS NULL;
