-- A configuration for times before a change of the plant: its parent's bindings, with the dataset's
-- constants that held until `holds_until`.
ALTER TABLE ingest.configurations ADD parent_key integer, ADD holds_until timestamptz;
CREATE UNIQUE INDEX ON ingest.configurations (parent_key, holds_until) WHERE parent_key IS NOT NULL;
