//! Puts a step into its lane's queue for each report that is due. Waiting happens here, in the
//! table, so a report that waits holds no place in a lane.

use std::sync::Arc;

use contracts::ReportStep;
use platform::NextDue;

use crate::Sender;
use crate::store::steps;

/// The limit for each destination in each lane, so that a dead destination blocks no other.
const MAX_QUEUED_STEPS: i64 = 2;
/// A step is queued again after this, in case the broker has lost it. No step takes as long.
const LEASE_SECONDS: i32 = 1800;

pub async fn queue_steps(sender: Arc<Sender>) -> anyhow::Result<NextDue> {
    let now = sender.now();
    let lease = now..now.plus_seconds(LEASE_SECONDS);
    let mut transaction = sender.pool().begin().await?;
    for (report_id, lane) in steps::lease_due(&mut transaction, MAX_QUEUED_STEPS, lease).await? {
        sender.outbox.add(&mut transaction, &ReportStep { report_id, lane }).await?;
    }
    transaction.commit().await?;
    Ok(steps::next_due(sender.pool(), now).await?)
}
