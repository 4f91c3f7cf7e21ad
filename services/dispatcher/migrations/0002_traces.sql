ALTER TABLE dispatcher.outbox ADD traceparent text;
