//! Publishes delayed events when their time has come.

use std::sync::Arc;

use contracts::Event;
use platform::{JobQueue, NextDue};

use crate::{Dispatcher, store, version_gate};

pub fn start(dispatcher: &Arc<Dispatcher>) {
    let queue = JobQueue::new("timers", &["dispatcher.timers", version_gate::TOPIC]);
    queue.start(&dispatcher.runtime, dispatcher.clone(), fire_due);
}

/// Moves due timers to the outbox in one transaction, so each fires once however many dispatchers run.
async fn fire_due(dispatcher: Arc<Dispatcher>) -> anyhow::Result<NextDue> {
    let now = dispatcher.now();
    if !*dispatcher.may_work.borrow() {
        return Ok(None);
    }
    let mut transaction = dispatcher.pool().begin().await?;
    for event in store::timers::take_due(&mut transaction, now).await? {
        match serde_json::from_str::<Event>(&event) {
            Ok(mut event) => {
                event.timestamp = dispatcher.now();
                dispatcher.outbox.add(&mut transaction, &event).await?;
            }
            // It is passed on unparsed, to reach a dispatcher that can read it or to be parked.
            Err(_) => dispatcher.outbox.add_text(&mut transaction, "WorkspaceEvent", event).await?,
        }
    }
    transaction.commit().await?;
    Ok(store::timers::next_due(dispatcher.pool(), now).await?)
}
