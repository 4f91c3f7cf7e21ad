//! Removes old runs a day at a time, and freezes their totals in the same transaction.

use clients::workspaces::Expiring;
use contracts::{GroupKey, Timestamp, WorkspaceId};
use sqlx::PgConnection;

use crate::books::Books;
use crate::calendar::Calendar;
use crate::history::Filter;
use crate::horizon::groups_of;
use crate::scan::Scan;
use crate::store::{self, BLOCKS, digests, mentions, old_runs, quarter_hours};
use crate::{Runs, ledger};

const STEP_SECONDS: i32 = 86_400;

impl Expiring for Runs {
    async fn prepare(
        &self,
        workspace: WorkspaceId,
        cut: Timestamp,
    ) -> anyhow::Result<Vec<GroupKey>> {
        let pool = &self.runtime.database;
        // The horizon stays free where there is nothing to remove, so that such a workspace can still
        // turn retention off and import older history.
        for group in groups_of(self, workspace).await? {
            if old_runs::first(&mut *pool.acquire().await?, group.key, cut).await?.is_some() {
                self.accounts.note_removal(workspace, cut).await?;
                break;
            }
        }
        store::remove_manual_runs(pool, workspace, cut).await?;
        let filter =
            Filter { workspace, group: None, dataset: None, from: Timestamp::EPOCH, to: cut };
        Ok(store::groups(pool, &filter).await?.into_iter().map(|group| group.key).collect())
    }

    async fn remove(&self, group: GroupKey, cut: Timestamp) -> anyhow::Result<()> {
        let pool = &self.runtime.database;
        let mut reached = Timestamp::EPOCH;
        loop {
            // The savers are locked out only at the end. If one has changed these runs meanwhile,
            // the removal fails as a conflict and is tried again.
            let mut transaction = pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await?;
            let oldest =
                Scan::new(&self.catalogue, group, Timestamp::EPOCH).next(&mut transaction).await?;
            let Some(oldest) = oldest.map(|run| run.span.start).filter(|oldest| *oldest < cut)
            else {
                break;
            };
            let until = cut.min(oldest.max(reached).quarter_hour().plus_seconds(STEP_SECONDS));
            reached = freeze(self, &mut transaction, group, until).await?;
            digests::remove(&mut transaction, group, oldest..until).await?;
            transaction.commit().await?;
            if until == cut {
                break;
            }
        }
        Ok(())
    }
}

/// A batch that reaches past `until` keeps its runs, and one that is still running is not frozen.
/// Returns the time before which another step would remove nothing more.
async fn freeze(
    runs: &Runs,
    transaction: &mut PgConnection,
    group: GroupKey,
    until: Timestamp,
) -> anyhow::Result<Timestamp> {
    let mut books = Books::new(Timestamp::EPOCH..until, Calendar::QUARTER_HOURS);
    let mut overhang = ledger::post(runs, transaction, group, &mut books).await?;
    let reached = overhang.span.end;
    if let Some(since) = overhang.running_since {
        books = Books::new(Timestamp::EPOCH..since.quarter_hour(), Calendar::QUARTER_HOURS);
        overhang = ledger::post(runs, transaction, group, &mut books).await?;
    }
    store::lock_groups(transaction, &[group]).await?;
    quarter_hours::freeze(transaction, group, books.pages.into_iter()).await?;
    BLOCKS.remove_before::<()>(transaction, group, overhang.span.start).await?;
    mentions::remove_before(transaction, group, overhang.span.start).await?;
    Ok(reached)
}
