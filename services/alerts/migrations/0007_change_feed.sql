-- The version of accounts' change feed that the table `users` has reached.
ALTER TABLE alerts.progress ADD users_version bigint NOT NULL DEFAULT 0;
