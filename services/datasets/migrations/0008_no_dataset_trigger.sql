-- The copy of the versions is polled, so nothing waits for this.
DROP TRIGGER notify_change ON datasets.datasets;
