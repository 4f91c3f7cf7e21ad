-- The system of units, `si` or `us`, if one was asked for.
ALTER TABLE sender.reports ADD units text;
ALTER TABLE sender.schedules ADD units text;
