-- Wakes the workers that wait for a change of a table. The topic is the table's name.
CREATE FUNCTION calculator.notify_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('heatbalance', TG_TABLE_SCHEMA || '.' || TG_TABLE_NAME);
    RETURN NULL;
END $$;

CREATE TRIGGER notify_change AFTER INSERT OR UPDATE OR DELETE ON calculator.recomputations
    FOR EACH ROW EXECUTE FUNCTION calculator.notify_change();
