//! Publishes an outbox, in order, and removes each event once it is confirmed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use contracts::{Encoding, Timestamp, queues_for};
use platform::{NextDue, Outbox, Worker};
use tokio::sync::Mutex;

use crate::Bus;
use crate::broker::envelope;
use crate::broker::link::Link;

struct Relay {
    bus: Bus,
    outbox: Outbox,
    /// A connection for each queue, by the queue's name.
    links: Mutex<HashMap<&'static str, Link>>,
}

pub fn start(bus: &Bus, outbox: Outbox) {
    let worker = Worker::new("the outbox relay", &[&outbox.table()], Worker::FALLBACK_POLL);
    let relay = Relay { bus: bus.clone(), outbox, links: Mutex::default() };
    worker.start(&bus.runtime, Arc::new(relay), publish_oldest);
}

async fn publish_oldest(relay: Arc<Relay>) -> anyhow::Result<NextDue> {
    let Relay { bus, outbox, links } = &*relay;
    let mut links = links.lock().await;
    let mut transaction = bus.runtime.database.begin().await?;
    let Some(unsent) = outbox.lock_oldest(&mut transaction).await? else {
        // No notification tells of the end of a pause.
        return Ok(Some(bus.runtime.clock.now().plus(Duration::from_millis(200))));
    };
    if unsent.is_empty() {
        return Ok(None);
    }
    for event in &unsent {
        for queue in queues_for(&event.type_name) {
            let link = links.entry(queue.name).or_insert_with(|| Link::new(bus, *queue));
            let properties = envelope::properties(
                event.message_id,
                &event.type_name,
                Encoding::Json,
                event.created_at,
                event.traceparent.clone(),
            );
            let exchange = queue.exchange.unwrap_or_default();
            link.publish(exchange, queue.name, properties, event.body.as_bytes()).await?;
        }
    }
    outbox.remove(&mut transaction, &unsent).await?;
    transaction.commit().await?;
    // More may be waiting.
    Ok(Some(Timestamp::EPOCH))
}
