-- For an export that is meant for people: the system of units, `si` or `us`.
ALTER TABLE sender.reports ADD units text;
