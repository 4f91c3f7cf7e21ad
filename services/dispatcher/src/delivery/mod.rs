//! Sends the deliveries that are due, within their limits, and retries those that fail.

mod attempt;
mod limits;
mod outcome;
mod retry;

use std::sync::Arc;

use platform::{JobQueue, NextDue};

use self::attempt::LEASE_SECONDS;
use crate::{Dispatcher, store, version_gate};

/// Each channel has its own limit of running attempts, so a dead channel holds up no other.
const MAX_RUNNING_PER_CHANNEL: i64 = 4;
const DELIVERIES: &str = "dispatcher.deliveries";

pub fn start(dispatcher: &Arc<Dispatcher>) {
    let topics = [DELIVERIES, "dispatcher.channels", "dispatcher.settings", version_gate::TOPIC];
    let queue = JobQueue::new("deliveries", &topics);
    queue.start(&dispatcher.runtime, dispatcher.clone(), start_attempts);
}

async fn start_attempts(dispatcher: Arc<Dispatcher>) -> anyhow::Result<NextDue> {
    if !*dispatcher.may_work.borrow() {
        return Ok(None);
    }
    let runtime = &dispatcher.runtime;
    let now = runtime.clock.now();
    let running = Vec::from_iter(dispatcher.running_attempts.lock().iter().copied());
    let lease = now..now.plus_seconds(LEASE_SECONDS);
    let due = store::queue::claim(&runtime.database, MAX_RUNNING_PER_CHANNEL, &running, lease);
    for claimed in due.await? {
        let key = (claimed.channel, claimed.id);
        dispatcher.running_attempts.lock().insert(key);
        let dispatcher = dispatcher.clone();
        runtime.spawn_job(async move {
            // A task of its own, so that a panic also frees the channel for another attempt.
            tokio::spawn(attempt::run(dispatcher.clone(), claimed)).await.ok();
            dispatcher.running_attempts.lock().remove(&key);
            dispatcher.runtime.notifications.wake(DELIVERIES);
        });
    }
    Ok(store::queue::next_due(&runtime.database, now).await?)
}
