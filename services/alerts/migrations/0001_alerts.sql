-- One row. Whoever changes the roster or the watches holds its lock.
CREATE TABLE alerts.progress (
    -- Of ingest's changes, the last that `groups` and `devices` have.
    roster_change bigint NOT NULL,
    -- The newest hearing.
    listened_until timestamptz NOT NULL
);
INSERT INTO alerts.progress VALUES (0, 'epoch');

-- Replicas. A page of the roster may bring a device before its group.
CREATE TABLE alerts.groups (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    name text NOT NULL,
    time_zone text
);
CREATE TABLE alerts.devices (
    id uuid PRIMARY KEY,
    group_id uuid NOT NULL,
    name text NOT NULL
);
CREATE INDEX ON alerts.devices (group_id);

-- A replica, kept by `UserChanged`. `source_version` is also the record of which were handled.
CREATE TABLE alerts.users (
    id uuid PRIMARY KEY,
    source_version integer NOT NULL,
    -- Null once the account is deleted.
    name text,
    blocked boolean NOT NULL
);

CREATE TABLE alerts.rules (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    group_id uuid NOT NULL REFERENCES alerts.groups ON DELETE CASCADE,
    -- As the API takes them.
    terms jsonb NOT NULL,
    silent_for interval GENERATED ALWAYS AS (make_interval(secs => (terms->>'silentForSeconds')::int)) STORED,
    muted_until timestamptz,
    created_by uuid,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON alerts.rules (workspace_id, id);
CREATE INDEX ON alerts.rules (group_id);

-- Where each rule on runs stands; see vigil.rs. Apart from `rules`, as every batch rewrites it.
CREATE TABLE alerts.vigils (
    rule_id uuid PRIMARY KEY REFERENCES alerts.rules ON DELETE CASCADE,
    state json NOT NULL
) WITH (fillfactor = 50);

-- One for each device of each silence rule.
CREATE TABLE alerts.watches (
    rule_id uuid REFERENCES alerts.rules ON DELETE CASCADE,
    device_id uuid REFERENCES alerts.devices ON DELETE CASCADE,
    -- Or when the watch began.
    heard_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    -- Whether an outage of ours has given it its whole time again since it was heard.
    excused boolean NOT NULL DEFAULT false,
    firing boolean NOT NULL DEFAULT false,
    PRIMARY KEY (device_id, rule_id)
) WITH (fillfactor = 50);

-- They outlive their rule and their group. Whoever announces one holds its row's lock.
CREATE TABLE alerts.alerts (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    rule_id uuid NOT NULL,
    group_id uuid NOT NULL,
    device_id uuid,
    owner_id uuid,
    facts jsonb NOT NULL,
    -- What a search looks through, in lower case.
    words text NOT NULL,
    raised_at timestamptz NOT NULL,
    -- Null while its rule is muted.
    announced_at timestamptz,
    reminded_at timestamptz,
    escalated_at timestamptz,
    acknowledged_at timestamptz,
    acknowledged_by uuid,
    resolved_at timestamptz,
    resolution text
);
CREATE INDEX ON alerts.alerts (workspace_id, id);
CREATE INDEX ON alerts.alerts (group_id, id);
CREATE UNIQUE INDEX ON alerts.alerts (rule_id, device_id) NULLS NOT DISTINCT WHERE resolved_at IS NULL;

CREATE TABLE alerts.comments (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    subject_id uuid NOT NULL,
    -- The ids from the top of its thread down to itself, so that sorting gives the order of reading.
    path uuid[] NOT NULL,
    author_id uuid,
    -- Null once it is deleted: the replies keep their place.
    text text,
    created_at timestamptz NOT NULL,
    edited_at timestamptz
);
CREATE INDEX ON alerts.comments (subject_id, path);

CREATE TABLE alerts.outbox (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id uuid NOT NULL,
    type text NOT NULL,
    created_at timestamptz NOT NULL,
    body text NOT NULL
);
