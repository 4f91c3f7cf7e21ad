-- A month's row has the totals of its days in `day`, and no trend.
ALTER TABLE runs.digests
    ADD is_month boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT digests_pkey,
    ADD PRIMARY KEY (group_key, is_month, starts_at);
