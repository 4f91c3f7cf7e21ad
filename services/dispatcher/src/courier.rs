//! The delivery loop that all channels share. Each channel has places of its own, so a dead one
//! fills only those.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use contracts::{ChannelId, DeliveryId};
use tokio::task::{Id, JoinSet};
use tokio::time::sleep;

use crate::{Dispatcher, attempt, store};

const PLACES_OF_CHANNEL: i64 = 4;
/// Finds retries that have come due, and what another process has queued.
const POLL: Duration = Duration::from_millis(250);
/// After this, a delivery whose worker has died is taken again. It outlasts an attempt.
const LEASE_SECONDS: i32 = 20;

pub async fn run(dispatcher: Arc<Dispatcher>) {
    let (runtime, mut failing) = (&dispatcher.runtime, false);
    let (mut attempts, mut busy) = (JoinSet::new(), HashMap::<Id, (ChannelId, DeliveryId)>::new());
    loop {
        if *dispatcher.on_duty.borrow() {
            let (now, taken): (_, Vec<_>) = (runtime.clock.now(), busy.values().copied().collect());
            let claim = store::queue::claim(
                &runtime.database,
                PLACES_OF_CHANNEL,
                &taken,
                now..now.plus_seconds(LEASE_SECONDS),
            );
            let claim = tokio::time::timeout(attempt::DEADLINE, claim);
            let Some(claimed) = runtime.stopping.run_until_cancelled(claim).await else { break };
            let claimed = claimed.unwrap_or_else(|elapsed| Err(elapsed.into()));
            if let (Err(error), false) = (&claimed, failing) {
                tracing::warn!("the courier is waiting: {error:#}");
            }
            failing = claimed.is_err();
            for claimed in claimed.unwrap_or_default() {
                let place = (claimed.channel, claimed.id);
                busy.insert(attempts.spawn(attempt::run(dispatcher.clone(), claimed)).id(), place);
            }
        }
        let mut ended = tokio::select! {
            () = runtime.stopping.cancelled() => break,
            () = dispatcher.work_arrived.notified() => None,
            () = sleep(POLL) => None,
            Some(ended) = attempts.join_next_with_id() => Some(ended),
        };
        while let Some(outcome) = ended.take().or_else(|| attempts.try_join_next_with_id()) {
            busy.remove(&outcome.map_or_else(|panic| panic.id(), |(id, ())| id));
        }
    }
    while attempts.join_next().await.is_some() {}
}
