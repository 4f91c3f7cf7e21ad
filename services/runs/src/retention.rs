//! Removes old runs a day at a time, and freezes their totals in the same transaction.

use std::sync::Arc;

use clients::workspaces::Expiring;
use contracts::{GroupKey, Timestamp, WorkspaceId};
use sqlx::PgConnection;

use crate::Runs;
use crate::aggregate::Buckets;
use crate::model::Calendar;
use crate::query::reader;
use crate::store::{BLOCKS, batch_index, blocks, groups, manual_runs, quarter_hours, rollups};

const STEP_SECONDS: i32 = 86_400;

impl Expiring for Runs {
    async fn prepare(
        &self,
        workspace: WorkspaceId,
        cut: Timestamp,
    ) -> anyhow::Result<Vec<GroupKey>> {
        let groups = groups::list(self.pool(), workspace, None, None).await?;
        // Accounts is told only if there is something to remove, so that any other workspace can
        // still turn retention off and import older history.
        for group in &groups {
            let first =
                blocks::first_time(&mut *self.pool().acquire().await?, group.key, cut).await?;
            if first.is_some() {
                self.accounts.record_removal(workspace, cut).await?;
                break;
            }
        }
        manual_runs::remove_before(self.pool(), workspace, cut).await?;
        Ok(groups.into_iter().map(|group| group.key).collect())
    }

    async fn remove(&self, group: GroupKey, cut: Timestamp) -> anyhow::Result<()> {
        let pool = self.pool();
        let mut reached = Timestamp::EPOCH;
        loop {
            // The savers are locked out only at the end. If one has changed these runs meanwhile,
            // the removal fails as a conflict and is tried again.
            let mut transaction = pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await?;
            let oldest = reader::oldest_run_start(self, &mut transaction, group).await?;
            let Some(oldest) = oldest.filter(|oldest| *oldest < cut) else { break };
            let until = cut.min(oldest.max(reached).quarter_hour().plus_seconds(STEP_SECONDS));
            reached = freeze(self, &mut transaction, group, until).await?;
            rollups::remove(&mut transaction, group, oldest..until).await?;
            transaction.commit().await?;
            if until == cut {
                break;
            }
        }
        Ok(())
    }
}

/// Freezes the totals before `until` and removes their runs. A batch that reaches past it keeps its
/// runs, and a running one is not frozen. Returns the time before which another step would remove
/// nothing more.
async fn freeze(
    runs: &Runs,
    transaction: &mut PgConnection,
    group: GroupKey,
    until: Timestamp,
) -> anyhow::Result<Timestamp> {
    let quarters = |until| Buckets::new(Timestamp::EPOCH..until, Calendar::QUARTER_HOURS);
    let mut aggregator = reader::aggregate(runs, transaction, group, quarters(until)).await?;
    let reached = aggregator.overhang.end;
    if let Some(since) = aggregator.running_batch_since {
        aggregator =
            reader::aggregate(runs, transaction, group, quarters(since.quarter_hour())).await?;
    }
    groups::lock(transaction, &[group]).await?;
    quarter_hours::freeze(transaction, group, aggregator.buckets.by_start.into_iter()).await?;
    BLOCKS.remove_before::<()>(transaction, group, aggregator.overhang.start).await?;
    batch_index::remove_before(transaction, group, aggregator.overhang.start).await?;
    Ok(reached)
}

/// Tells accounts up to when totals are frozen, so that no reading is accepted in that range again.
/// A database or a backup may hold frozen totals that accounts was never told of.
pub async fn report_frozen_totals(runs: Arc<Runs>) -> anyhow::Result<()> {
    for (workspace, until) in quarter_hours::frozen_until(runs.pool()).await? {
        runs.accounts.record_removal(workspace, until).await?;
    }
    Ok(())
}
