-- The constants that hold before this version's `validFrom`, which is the last entry's `until`.
ALTER TABLE datasets.versions ADD earlier json NOT NULL DEFAULT '[]';
