CREATE TABLE accounts.changes (latest bigint NOT NULL);
INSERT INTO accounts.changes VALUES (1);

-- The change feed of users. A deleted user stays in it, without a name.
CREATE TABLE accounts.profiles (
    user_id uuid PRIMARY KEY,
    source_version integer NOT NULL,
    name text,
    blocked boolean NOT NULL,
    change bigint NOT NULL
);
CREATE INDEX ON accounts.profiles (change);
INSERT INTO accounts.profiles SELECT id, version, name, blocked, 1 FROM accounts.users;
