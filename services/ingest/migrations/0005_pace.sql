-- Whether a slow source's values stay fresh for longer than max_age_seconds.
ALTER TABLE ingest.configurations ADD follows_pace boolean NOT NULL DEFAULT false;

-- Groups with the default age follow the pace from now on. Their saved runs keep their configuration.
WITH renewed AS (
    INSERT INTO ingest.configurations (group_id, dataset, bindings, max_age_seconds, follows_pace)
    SELECT g.id, c.dataset, c.bindings, c.max_age_seconds, true
    FROM ingest.groups g JOIN ingest.configurations c ON c.key = g.configuration_key
    WHERE c.max_age_seconds = 300 AND NOT g.deleted
    RETURNING key, group_id),
change AS (UPDATE ingest.changes SET latest = latest + 1 RETURNING latest)
UPDATE ingest.groups SET configuration_key = renewed.key, change = change.latest
FROM renewed, change WHERE id = renewed.group_id;
