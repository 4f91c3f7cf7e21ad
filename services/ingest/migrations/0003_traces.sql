ALTER TABLE ingest.outbox ADD traceparent text;
