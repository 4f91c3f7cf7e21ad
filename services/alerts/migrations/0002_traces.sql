ALTER TABLE alerts.outbox ADD traceparent text;
