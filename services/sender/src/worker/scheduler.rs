//! Puts a step into its lane's queue for each report that is due. Waiting happens here, in the
//! table, so a report that waits holds no place in a lane.

use std::sync::Arc;

use contracts::Timestamp;
use platform::{DueJobs, Job, Lease};
use uuid::Uuid;

use crate::Sender;
use crate::store::steps;

/// The limit for each destination in each lane, so that a dead destination blocks no other.
const MAX_QUEUED_STEPS: i64 = 2;
/// A step is queued again after this, in case the broker has lost it. No step takes as long.
const QUEUED_SECONDS: i32 = 1800;

pub struct ReportSteps(pub Arc<Sender>);

impl Job for ReportSteps {
    const NAME: &str = "the steps of reports";
    const TOPICS: &[&str] = &["sender.reports"];
    const JOBS_PER_LEASE: usize = 500;

    async fn due(&self, now: Timestamp, _: &[Uuid]) -> anyhow::Result<DueJobs> {
        Ok(steps::due(self.0.pool(), MAX_QUEUED_STEPS, now).await?)
    }

    /// The lease lasts until the lane has taken the step.
    async fn run(&self, lease: &Lease) -> anyhow::Result<()> {
        let mut transaction = self.0.pool().begin().await?;
        lease.extend(&mut *transaction, self.0.now().plus_seconds(QUEUED_SECONDS)).await?;
        for message in steps::messages(&mut transaction, &lease.ids).await? {
            self.0.outbox.add(&mut transaction, &message).await?;
        }
        transaction.commit().await?;
        lease.skip_release();
        Ok(())
    }
}

/// Ends a report's lease once its step is taken, so that the next one can be queued.
pub async fn step_taken(sender: &Sender, id: contracts::ReportId) -> sqlx::Result<()> {
    sender.jobs.revoke(sender.pool(), id.0).await?;
    sender.runtime.notifications.wake(ReportSteps::NAME);
    Ok(())
}
