-- Wakes the workers that wait for a change of a table. The topic is the table's name.
CREATE FUNCTION sender.notify_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('heatbalance', TG_TABLE_SCHEMA || '.' || TG_TABLE_NAME);
    RETURN NULL;
END $$;

CREATE TRIGGER notify_change AFTER INSERT ON sender.outbox
    FOR EACH ROW EXECUTE FUNCTION sender.notify_change();

CREATE TRIGGER notify_change AFTER INSERT OR UPDATE ON sender.reports
    FOR EACH ROW EXECUTE FUNCTION sender.notify_change();

CREATE TRIGGER notify_change AFTER INSERT OR UPDATE ON sender.schedules
    FOR EACH ROW EXECUTE FUNCTION sender.notify_change();
