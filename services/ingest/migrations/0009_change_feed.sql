-- The version of the datasets' change feed that the table `datasets` has reached.
ALTER TABLE ingest.changes ADD datasets_version bigint NOT NULL DEFAULT 0;
