//! Publishes an outbox, in order, and removes each event once it is confirmed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use contracts::{Encoding, queues_for};
use platform::outbox::Outbox;
use tokio::sync::Mutex;

use crate::link::Link;
use crate::{Bus, envelope};

/// Finds what another process committed and could not publish.
const POLL: Duration = Duration::from_millis(400);
const PAUSE: Duration = Duration::from_millis(50);

pub fn start(bus: &Bus, outbox: Outbox) {
    let (bus, runtime) = (bus.clone(), &bus.runtime);
    let links = Arc::new(Mutex::new(HashMap::new()));
    runtime.every("the outbox relay", PAUSE, move || {
        let (bus, links, outbox) = (bus.clone(), links.clone(), outbox.clone());
        async move {
            tokio::time::timeout(POLL, outbox.woken()).await.ok();
            let mut links = links.lock().await;
            let mut transaction = bus.runtime.database.begin().await?;
            let unsent = outbox.lock_oldest(&mut transaction).await?;
            for event in &unsent {
                for queue in queues_for(&event.type_name) {
                    let link = links.entry(queue.name).or_insert_with(|| Link::new(&bus, *queue));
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
            if !unsent.is_empty() {
                outbox.remove(&mut transaction, &unsent).await?;
                outbox.wake_relay();
            }
            Ok(transaction.commit().await?)
        }
    });
}
