ALTER TABLE datasets.outbox ADD traceparent text;
