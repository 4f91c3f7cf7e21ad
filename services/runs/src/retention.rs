//! Removes old runs a day at a time, and freezes their totals in the same transaction.

use std::sync::Arc;

use contracts::{GroupRef, Timestamp, WorkspaceId};
use sqlx::PgConnection;

use crate::books::Books;
use crate::calendar::Calendar;
use crate::history::Filter;
use crate::scan::Scan;
use crate::store::{self, BLOCKS, digests, mentions, quarter_hours};
use crate::{Runs, ledger};

const STEP_SECONDS: i32 = 86_400;

pub async fn remove(runs: Arc<Runs>, workspace: WorkspaceId, cut: Timestamp) -> anyhow::Result<()> {
    let pool = &runs.runtime.database;
    store::remove_manual_runs(pool, workspace, cut).await?;
    let filter = Filter { workspace, group: None, dataset: None, from: Timestamp::EPOCH, to: cut };
    for group in store::groups(pool, &filter).await? {
        let mut reached = Timestamp::EPOCH;
        loop {
            // The savers are locked out only at the end. If one has changed these runs meanwhile,
            // the removal fails as a conflict and is tried again.
            let mut transaction = pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await?;
            let oldest = Scan::new(&runs.catalogue, group.key, Timestamp::EPOCH)
                .next(&mut transaction)
                .await?;
            let Some(oldest) = oldest.map(|run| run.span.start).filter(|oldest| *oldest < cut)
            else {
                break;
            };
            let until = cut.min(oldest.max(reached).quarter_hour().plus_seconds(STEP_SECONDS));
            reached = freeze(&runs, &mut transaction, group, until).await?;
            digests::remove(&mut transaction, group.key, oldest..until).await?;
            transaction.commit().await?;
            if until == cut {
                break;
            }
        }
    }
    Ok(())
}

/// A batch that reaches past `until` keeps its runs, and one that is still running is not frozen.
/// Returns the time before which another step would remove nothing more.
async fn freeze(
    runs: &Runs,
    transaction: &mut PgConnection,
    group: GroupRef,
    until: Timestamp,
) -> anyhow::Result<Timestamp> {
    let mut books = Books::new(Timestamp::EPOCH..until, Calendar::QUARTER_HOURS);
    let mut overhang = ledger::post(runs, transaction, group.key, &mut books).await?;
    let reached = overhang.span.end;
    if let Some(since) = overhang.running_since {
        books = Books::new(Timestamp::EPOCH..since.quarter_hour(), Calendar::QUARTER_HOURS);
        overhang = ledger::post(runs, transaction, group.key, &mut books).await?;
    }
    store::lock_groups(transaction, &[group.key]).await?;
    quarter_hours::freeze(transaction, group.key, books.pages.into_iter()).await?;
    BLOCKS.remove_before::<()>(transaction, group.key, overhang.span.start).await?;
    mentions::remove_before(transaction, group.key, overhang.span.start).await?;
    Ok(reached)
}
