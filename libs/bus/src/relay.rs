//! Publishes an outbox, in order, and removes each event once it is confirmed.

use std::sync::Arc;
use std::time::Duration;

use contracts::{Encoding, Queue};
use platform::outbox::Outbox;
use tokio::sync::Mutex;

use crate::link::Link;
use crate::{Bus, envelope};

/// Finds what another process committed and could not publish.
const POLL: Duration = Duration::from_millis(400);
const PAUSE: Duration = Duration::from_millis(50);

pub fn start(bus: &Bus, outbox: Outbox, queue: Queue) {
    let link = Arc::new(Mutex::new(Link::new(bus, queue)));
    let database = bus.runtime.database.clone();
    bus.runtime.every("the outbox relay", PAUSE, move || {
        let (link, database, outbox) = (link.clone(), database.clone(), outbox.clone());
        async move {
            tokio::time::timeout(POLL, outbox.woken()).await.ok();
            let mut link = link.lock().await;
            link.channel().await?;
            let mut transaction = database.begin().await?;
            let unsent = outbox.lock_oldest(&mut transaction).await?;
            for event in &unsent {
                let properties = envelope::properties(
                    event.message_id,
                    &event.type_name,
                    Encoding::Json,
                    event.created_at,
                );
                let exchange = queue.exchange.unwrap_or_default();
                link.publish(exchange, queue.name, properties, event.body.as_bytes()).await?;
            }
            if !unsent.is_empty() {
                outbox.remove(&mut transaction, &unsent).await?;
                outbox.wake_relay();
            }
            Ok(transaction.commit().await?)
        }
    });
}
