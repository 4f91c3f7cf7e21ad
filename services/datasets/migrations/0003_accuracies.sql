ALTER TABLE datasets.versions ADD accuracies json NOT NULL DEFAULT '{}';
