-- The jobs that a process is working on, or that wait for their retry.
CREATE TABLE alerts.leases (
    -- The id of what the job concerns.
    id uuid PRIMARY KEY,
    -- Null while the job waits for its retry.
    token uuid,
    ends_at timestamptz NOT NULL,
    failures integer NOT NULL DEFAULT 0
);

-- The firing alerts that nobody has acknowledged, with when each is next to be announced.
CREATE VIEW alerts.follow_ups AS
SELECT a.id, announced_at IS NULL AS is_unannounced, escalate_at, remind_at,
    CASE WHEN next_at IS NOT NULL THEN greatest(next_at, muted_until) END AS due_at
FROM alerts.alerts a
JOIN alerts.rules r ON r.id = a.rule_id
LEFT JOIN alerts.vigils v ON v.rule_id = r.id,
LATERAL (SELECT
    CASE WHEN escalated_at IS NULL
        THEN announced_at + make_interval(secs => (terms->>'escalateAfterSeconds')::int) END AS escalate_at,
    coalesce(reminded_at, announced_at) + make_interval(secs => (terms->>'remindEverySeconds')::int) AS remind_at) times,
LATERAL (SELECT CASE WHEN announced_at IS NULL THEN 'epoch' ELSE least(escalate_at, remind_at) END AS next_at) next
WHERE resolved_at IS NULL AND acknowledged_at IS NULL AND (state->>'idle')::bool IS NOT TRUE;
