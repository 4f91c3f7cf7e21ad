ALTER TABLE calculator.recomputations
    ADD group_id uuid NOT NULL,
    ADD dataset_version integer NOT NULL,
    -- For a group that got a dataset again: readings that have a run are left as they are.
    ADD only_held boolean NOT NULL,
    -- Groups take turns, the one that has waited longest first.
    ADD worked_at timestamptz NOT NULL;
CREATE INDEX ON calculator.recomputations (group_key, id);
CREATE INDEX ON calculator.recomputations (worked_at) WHERE done_until < ends_at AND failure IS NULL;
