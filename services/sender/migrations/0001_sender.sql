CREATE TABLE sender.destinations (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    name text NOT NULL,
    url text NOT NULL,
    -- Encrypted.
    token bytea,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON sender.destinations (workspace_id, id);

CREATE TABLE sender.schedules (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    requester_id uuid,
    kind text NOT NULL,
    format text NOT NULL,
    group_id uuid NOT NULL,
    destination_id uuid REFERENCES sender.destinations,
    addressee text,
    -- Such as 2026-01.
    next_month text NOT NULL,
    due_at timestamptz NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON sender.schedules (workspace_id, id);
CREATE INDEX ON sender.schedules (due_at);

-- report.rs describes the columns.
CREATE TABLE sender.reports (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    requester_id uuid,
    kind text NOT NULL,
    lane text NOT NULL,
    format text NOT NULL,
    title text NOT NULL,
    group_id uuid,
    run_id uuid,
    "from" timestamptz,
    "to" timestamptz,
    addressee text,
    destination_id uuid,
    schedule_id uuid,
    month text,
    about_id uuid,
    replaces_id uuid,
    successor_id uuid REFERENCES sender.reports ON DELETE SET NULL,
    reason text,
    prices json,

    status text NOT NULL DEFAULT 'pending',
    standing text NOT NULL DEFAULT 'current',
    cause text,
    computed_at timestamptz,
    basis json,
    sha256 text,
    bytes bigint,
    transmission_id uuid UNIQUE,
    issued_at timestamptz,
    archive_entry bigint,
    archive_hash text,
    posts integer NOT NULL DEFAULT 0,
    in_flight_until timestamptz,
    accepted_at timestamptz,

    waits integer NOT NULL DEFAULT 0,
    due_at timestamptz,
    recheck_at timestamptz,
    queued_until timestamptz,
    created_at timestamptz NOT NULL,
    UNIQUE (schedule_id, month)
);
CREATE INDEX ON sender.reports (workspace_id, id);
CREATE INDEX ON sender.reports (least(due_at, recheck_at));
CREATE INDEX ON sender.reports (queued_until) WHERE queued_until IS NOT NULL;
CREATE INDEX ON sender.reports (successor_id) WHERE successor_id IS NOT NULL;

-- One row: the last entry of the archive that a report has noted. It outlives the report.
CREATE TABLE sender.archive_head (entries bigint NOT NULL, hash text NOT NULL);
INSERT INTO sender.archive_head VALUES (0, '');

-- What is sent and served. The archive has the same bytes.
CREATE TABLE sender.documents (
    report_id uuid PRIMARY KEY REFERENCES sender.reports ON DELETE CASCADE,
    content bytea NOT NULL
);

CREATE TABLE sender.outbox (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id uuid NOT NULL,
    type text NOT NULL,
    created_at timestamptz NOT NULL,
    body text NOT NULL
);
