ALTER TABLE sender.outbox ADD traceparent text;
