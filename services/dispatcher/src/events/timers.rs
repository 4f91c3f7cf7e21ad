//! Publishes delayed events when their time has come.

use std::sync::Arc;

use contracts::{Event, Timestamp};
use platform::{DueJobs, Job, Lease};
use uuid::Uuid;

use crate::{Dispatcher, store, version_gate};

pub struct Timers(pub Arc<Dispatcher>);

impl Job for Timers {
    const NAME: &str = "timers";
    const TOPICS: &[&str] = &["dispatcher.timers", version_gate::TOPIC];
    const JOBS_PER_LEASE: usize = 500;

    async fn due(&self, now: Timestamp, _: &[Uuid]) -> anyhow::Result<DueJobs> {
        if !*self.0.may_work.borrow() {
            return Ok(DueJobs::default());
        }
        Ok(store::timers::due(self.0.pool(), now).await?)
    }

    /// Moves the timers to the outbox in one transaction, so each fires once.
    async fn run(&self, lease: &Lease) -> anyhow::Result<()> {
        let outbox = &self.0.outbox;
        let mut transaction = self.0.pool().begin().await?;
        for event in store::timers::take_due(&mut transaction, &lease.ids, self.0.now()).await? {
            match serde_json::from_str::<Event>(&event) {
                Ok(mut event) => {
                    event.timestamp = self.0.now();
                    outbox.add(&mut transaction, &event).await?;
                }
                // It is passed on unparsed, to reach a dispatcher that can read it or to be parked.
                Err(_) => outbox.add_text(&mut transaction, "WorkspaceEvent", event).await?,
            }
        }
        Ok(transaction.commit().await?)
    }
}
