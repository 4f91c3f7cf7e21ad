-- Wakes the workers that wait for a change of a table. The topic is the table's name.
CREATE FUNCTION dispatcher.notify_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('heatbalance', TG_TABLE_SCHEMA || '.' || TG_TABLE_NAME);
    RETURN NULL;
END $$;

CREATE TRIGGER notify_change AFTER INSERT ON dispatcher.outbox
    FOR EACH ROW EXECUTE FUNCTION dispatcher.notify_change();

CREATE TRIGGER notify_change AFTER INSERT OR UPDATE OR DELETE ON dispatcher.timers
    FOR EACH ROW EXECUTE FUNCTION dispatcher.notify_change();

CREATE TRIGGER notify_change AFTER INSERT OR UPDATE OF due_at, status ON dispatcher.deliveries
    FOR EACH ROW EXECUTE FUNCTION dispatcher.notify_change();

CREATE TRIGGER notify_change AFTER UPDATE OR DELETE ON dispatcher.channels
    FOR EACH ROW EXECUTE FUNCTION dispatcher.notify_change();

CREATE TRIGGER notify_change AFTER UPDATE ON dispatcher.settings
    FOR EACH ROW EXECUTE FUNCTION dispatcher.notify_change();
