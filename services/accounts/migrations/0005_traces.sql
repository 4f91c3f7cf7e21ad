ALTER TABLE accounts.outbox ADD traceparent text;
