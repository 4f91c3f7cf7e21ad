//! Declares each queue, with a retry queue for every delay and an error queue for parked messages.

use contracts::Queue;
use lapin::options::{ExchangeDeclareOptions, QueueBindOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Channel, ExchangeKind};
use platform::{RetryPolicy, Runtime};

use crate::broker::partition;

/// Messages expire only at the head of a queue, hence a queue for each wait.
const RETRIES: RetryPolicy = RetryPolicy::QUICK;
/// The size at which a queue refuses publishes, which ingest answers with 503.
const MAX_QUEUE_BYTES: i64 = 4 << 30;

/// Where a message goes after its `failures`-th failure, unless that was its last attempt.
pub fn retry_queue(queue: Queue, failures: u32) -> Option<String> {
    let seconds = RETRIES.wait_after(failures).as_secs();
    (!RETRIES.gives_up_after(failures)).then(|| format!("{}-retry-{seconds}s", queue.name))
}

pub fn retry_queues(queue: Queue) -> impl Iterator<Item = String> {
    (1..).map_while(move |failures| retry_queue(queue, failures))
}

pub fn error_queue(queue: Queue) -> String {
    format!("{}-error", queue.name)
}

/// Fetches a queue's counts. It fails, and closes the channel, if there is no such queue.
pub async fn inspect(channel: &Channel, name: &str) -> lapin::Result<lapin::Queue> {
    let passive = QueueDeclareOptions { passive: true, ..Default::default() };
    channel.queue_declare(name.into(), passive, FieldTable::default()).await
}

fn text(text: &str) -> AMQPValue {
    AMQPValue::LongString(text.into())
}

pub async fn declare(runtime: &Runtime, channel: &Channel, queue: Queue) -> lapin::Result<()> {
    let in_order =
        queue.keeps_order().then_some(("x-single-active-consumer", AMQPValue::Boolean(true)));
    for name in partition::names(runtime, queue) {
        declare_quorum_queue(channel, &name, in_order.clone()).await?;
    }
    declare_quorum_queue(channel, &error_queue(queue), []).await?;
    for (failures, name) in (1..).zip(retry_queues(queue)) {
        let milliseconds = RETRIES.wait_after(failures).as_millis() as i64;
        let back_to_the_queue = [
            ("x-message-ttl", AMQPValue::LongLongInt(milliseconds)),
            ("x-dead-letter-exchange", text("")),
            ("x-dead-letter-routing-key", text(queue.name)),
            // The default strategy may lose a message on its way back.
            ("x-dead-letter-strategy", text("at-least-once")),
        ];
        declare_quorum_queue(channel, &name, back_to_the_queue).await?;
    }
    if let Some(exchange) = queue.exchange {
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        channel
            .exchange_declare(exchange.into(), ExchangeKind::Fanout, durable, FieldTable::default())
            .await?;
        let options = QueueBindOptions::default();
        let arguments = FieldTable::default();
        channel
            .queue_bind(queue.name.into(), exchange.into(), "".into(), options, arguments)
            .await?;
    }
    Ok(())
}

async fn declare_quorum_queue(
    channel: &Channel,
    name: &str,
    further: impl IntoIterator<Item = (&str, AMQPValue)>,
) -> lapin::Result<()> {
    let common = [
        ("x-queue-type", text("quorum")),
        ("x-overflow", text("reject-publish")),
        ("x-max-length-bytes", AMQPValue::LongLongInt(MAX_QUEUE_BYTES)),
        // RabbitMQ 4 drops a message after 20 deliveries, and 3.10 reads "unlimited" (-1) as no redelivery.
        ("x-delivery-limit", AMQPValue::LongLongInt(i32::MAX.into())),
    ];
    let mut arguments = FieldTable::default();
    for (key, value) in common.into_iter().chain(further) {
        arguments.insert(key.into(), value);
    }
    let durable = QueueDeclareOptions { durable: true, ..Default::default() };
    channel.queue_declare(name.into(), durable, arguments).await.map(drop)
}
