-- Wakes the workers that wait for a change of a table. The topic is the table's name.
CREATE FUNCTION alerts.notify_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('heatbalance', TG_TABLE_SCHEMA || '.' || TG_TABLE_NAME);
    RETURN NULL;
END $$;

CREATE TRIGGER notify_change AFTER INSERT ON alerts.outbox
    FOR EACH ROW EXECUTE FUNCTION alerts.notify_change();

CREATE TRIGGER notify_change AFTER INSERT ON alerts.alerts
    FOR EACH ROW EXECUTE FUNCTION alerts.notify_change();

CREATE TRIGGER notify_change AFTER UPDATE ON alerts.rules
    FOR EACH ROW EXECUTE FUNCTION alerts.notify_change();
