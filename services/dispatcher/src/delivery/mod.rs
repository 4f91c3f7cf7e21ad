//! Sends the deliveries that are due, within their limits, and retries those that fail.

mod attempt;
mod limits;
mod outcome;
mod retry;

use std::sync::Arc;
use std::time::Duration;

use contracts::Timestamp;
use platform::{DueJobs, Job, Lease};
use uuid::Uuid;

use crate::store::queue;
use crate::{Dispatcher, version_gate};

/// Each channel has its own limit of running attempts, so a dead channel holds up no other.
const MAX_RUNNING_PER_CHANNEL: i64 = 4;

pub struct Deliveries(pub Arc<Dispatcher>);

impl Job for Deliveries {
    const NAME: &str = "deliveries";
    const TOPICS: &[&str] = &[
        "dispatcher.deliveries",
        "dispatcher.channels",
        "dispatcher.settings",
        version_gate::TOPIC,
    ];
    const LEASES_AT_ONCE: usize = usize::MAX;
    /// An outcome that is lost means a second message, so an attempt waits long for the database.
    const DEADLINE: Duration = Duration::from_secs(86_400);
    const FINISHES_AT_SHUTDOWN: bool = true;

    async fn due(&self, now: Timestamp, running: &[Uuid]) -> anyhow::Result<DueJobs> {
        if !*self.0.may_work.borrow() {
            return Ok(DueJobs::default());
        }
        Ok(queue::due(self.0.pool(), MAX_RUNNING_PER_CHANNEL, running, now).await?)
    }

    async fn run(&self, lease: &Lease) -> anyhow::Result<()> {
        match queue::find_due(self.0.pool(), lease, self.0.now()).await? {
            Some(claimed) => attempt::run(&self.0, &claimed).await,
            None => Ok(()),
        }
    }
}
