//! Events that wait for their time.

use std::sync::Arc;
use std::time::Duration;

use contracts::Event;

use crate::{Dispatcher, store};

pub const POLL_PAUSE: Duration = Duration::from_millis(100);

/// The row's deletion commits with the event, so any number of dispatchers fire a timer once.
pub async fn fire(dispatcher: Arc<Dispatcher>) -> anyhow::Result<()> {
    let (pool, now) = (&dispatcher.runtime.database, dispatcher.runtime.clock.now());
    if !*dispatcher.on_duty.borrow() || !store::timers::any_is_due(pool, now).await? {
        return Ok(());
    }
    let mut transaction = pool.begin().await?;
    for event in store::timers::take_due(&mut transaction, now).await? {
        match serde_json::from_str::<Event>(&event) {
            Ok(mut event) => {
                event.timestamp = dispatcher.runtime.clock.now();
                dispatcher.outbox.add(&mut transaction, &event).await?;
            }
            // It goes on unread, to a dispatcher that can read it or to be parked.
            Err(_) => dispatcher.outbox.add_text(&mut transaction, "WorkspaceEvent", event).await?,
        }
    }
    Ok(dispatcher.outbox.commit(transaction).await?)
}
