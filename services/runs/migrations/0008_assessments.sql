-- Each group's yearly figures, without prices. They are made when someone asks, and can be made again.
CREATE TABLE runs.assessments (
    group_id uuid PRIMARY KEY,
    group_key integer NOT NULL UNIQUE,
    workspace_id uuid NOT NULL,
    figures jsonb,
    expires_at timestamptz NOT NULL DEFAULT 'epoch',
    -- Whether someone has asked for them since they expired.
    is_due boolean NOT NULL DEFAULT true
);
CREATE INDEX ON runs.assessments (workspace_id, group_id);
CREATE INDEX ON runs.assessments (expires_at) WHERE is_due;
