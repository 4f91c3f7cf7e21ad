-- Null if a token of the workspace made it.
ALTER TABLE datasets.datasets ADD created_by uuid;
