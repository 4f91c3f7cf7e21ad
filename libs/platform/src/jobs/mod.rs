//! The job queue, for all work that is due later or must be retried.
//!
//! A job is the id of what it concerns, such as a delivery or a timer, so it commits with its cause.
//! A [`Job`] says which are due and does them. The queue leases them, so that any number of
//! processes can share the work, and delays one that fails, so that it holds up no other.

mod lease;
mod queue;

use std::time::Duration;

use contracts::Timestamp;
pub use lease::Lease;
pub use queue::JobQueue;
use uuid::Uuid;

use crate::NextDue;

/// One kind of job.
pub trait Job: Send + Sync + 'static {
    /// Its name in logs, such as "monthly reports".
    const NAME: &str;
    /// The tables and replicas whose change can make a job due.
    const TOPICS: &[&str];
    /// How many leases one process works on at once.
    const LEASES_AT_ONCE: usize = 1;
    /// How many jobs share a lease, for small jobs that are done in one transaction.
    const JOBS_PER_LEASE: usize = 1;
    /// A run that takes longer is stuck on a dead connection, and is cancelled.
    const DEADLINE: Duration = Duration::from_secs(60);
    /// Whether a shutdown waits for a run. Otherwise the run is cancelled, at any point.
    const FINISHES_AT_SHUTDOWN: bool = false;

    /// Lists the due jobs in the order in which to start them. The queue skips those that are leased.
    /// `running` are those that this process is working on.
    fn due(
        &self,
        now: Timestamp,
        running: &[Uuid],
    ) -> impl Future<Output = anyhow::Result<DueJobs>> + Send;

    /// Does the leased jobs. It must check that they are still due, since another process may have
    /// done them after they were listed. After an error they are retried.
    fn run(&self, lease: &Lease) -> impl Future<Output = anyhow::Result<()>> + Send;
}

#[derive(Default)]
pub struct DueJobs {
    pub ids: Vec<Uuid>,
    /// When the next of the other jobs is due.
    pub next_at: NextDue,
}
