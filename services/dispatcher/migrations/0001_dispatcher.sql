-- One row: what the operator sets at run time.
CREATE TABLE dispatcher.settings (
    paused boolean NOT NULL,
    minimum_version text,
    support_address text,
    monthly_mail_cap integer NOT NULL,
    storm_limit integer NOT NULL
);
INSERT INTO dispatcher.settings VALUES (false, NULL, NULL, 10000, 20);

-- In all tables, a null `workspace_id` is the instance's.
CREATE TABLE dispatcher.channels (
    id uuid PRIMARY KEY,
    workspace_id uuid,
    name text NOT NULL,
    kind text NOT NULL,
    medium text NOT NULL,
    enabled boolean NOT NULL,
    -- JSON, encrypted for this id.
    settings bytea NOT NULL,
    -- From the provider's Retry-After.
    not_before timestamptz NOT NULL DEFAULT 'epoch',
    created_at timestamptz NOT NULL
);
CREATE INDEX ON dispatcher.channels (workspace_id, id);

CREATE TABLE dispatcher.event_types (
    id uuid PRIMARY KEY,
    workspace_id uuid NOT NULL,
    name text NOT NULL,
    description text,
    created_at timestamptz NOT NULL,
    UNIQUE (workspace_id, name)
);

CREATE TABLE dispatcher.actions (
    id uuid PRIMARY KEY,
    workspace_id uuid,
    channel_id uuid NOT NULL REFERENCES dispatcher.channels ON DELETE CASCADE,
    -- As the API takes them.
    terms jsonb NOT NULL,
    event text NOT NULL GENERATED ALWAYS AS (terms->>'event') STORED,
    then_event text GENERATED ALWAYS AS (terms->>'then') STORED,
    created_at timestamptz NOT NULL
);
CREATE INDEX ON dispatcher.actions (workspace_id, event);
CREATE INDEX ON dispatcher.actions (channel_id);

CREATE TABLE dispatcher.follows (
    -- A dataset or a group.
    subject_id uuid,
    user_id uuid,
    workspace_id uuid NOT NULL,
    kind text NOT NULL,
    PRIMARY KEY (subject_id, user_id)
);
CREATE INDEX ON dispatcher.follows (user_id, subject_id);

-- A timer fires by moving to the outbox, in one transaction.
CREATE TABLE dispatcher.timers (
    workspace_id uuid,
    -- Whether the key is the workspace's, or else ours.
    is_own boolean NOT NULL,
    key text NOT NULL,
    due_at timestamptz NOT NULL,
    -- JSON. Text, since jsonb refuses some of what JSON allows.
    event text NOT NULL,
    UNIQUE NULLS NOT DISTINCT (workspace_id, is_own, key)
);
CREATE INDEX ON dispatcher.timers (due_at);

-- The inbox, and what deliveries are made from.
CREATE TABLE dispatcher.events (
    id uuid PRIMARY KEY,
    workspace_id uuid,
    name text NOT NULL,
    at timestamptz NOT NULL,
    actor jsonb NOT NULL,
    fact text NOT NULL
);
CREATE INDEX ON dispatcher.events (at);

-- The queue and the log in one. No address, link or code of a user's stands here.
CREATE TABLE dispatcher.deliveries (
    id uuid PRIMARY KEY,
    workspace_id uuid,
    event_id uuid NOT NULL REFERENCES dispatcher.events ON DELETE CASCADE,
    aggregate_id uuid NOT NULL,
    channel_id uuid REFERENCES dispatcher.channels ON DELETE SET NULL,
    -- See `Parcel`.
    parcel jsonb NOT NULL,
    recipient text,
    priority smallint NOT NULL,
    -- What a search looks through, in lower case.
    words text NOT NULL,
    status text NOT NULL,
    -- Null unless it is pending or waiting.
    due_at timestamptz,
    -- While a worker has it in hand.
    leased_until timestamptz NOT NULL DEFAULT 'epoch',
    -- Whether the mail cap and the storm limit have counted it.
    counted boolean NOT NULL DEFAULT false,
    replayed boolean NOT NULL DEFAULT false,
    attempts integer NOT NULL DEFAULT 0,
    last_error text,
    history jsonb NOT NULL DEFAULT '[]',
    created_at timestamptz NOT NULL
);
CREATE INDEX ON dispatcher.deliveries (workspace_id, id);
CREATE INDEX ON dispatcher.deliveries (event_id);
CREATE INDEX ON dispatcher.deliveries (channel_id, due_at);
CREATE INDEX ON dispatcher.deliveries (channel_id, priority DESC, id) WHERE due_at IS NOT NULL;
CREATE INDEX ON dispatcher.deliveries (aggregate_id, id) WHERE due_at IS NOT NULL;

CREATE TABLE dispatcher.allowances (
    key bytea PRIMARY KEY,
    taken integer NOT NULL,
    refused boolean NOT NULL,
    ends_at timestamptz NOT NULL
);

CREATE TABLE dispatcher.outbox (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id uuid NOT NULL,
    type text NOT NULL,
    created_at timestamptz NOT NULL,
    body text NOT NULL
);
