//! Removes old runs a day at a time, and freezes their totals in the same transaction.

use std::sync::Arc;

use contracts::{GroupRef, Timestamp, WorkspaceId};
use sqlx::PgConnection;

use crate::books::Books;
use crate::calendar::Calendar;
use crate::history::Filter;
use crate::scan::Scan;
use crate::store::{self, BLOCKS, batches, quarter_hours};
use crate::{Runs, ledger};

const STEP_SECONDS: i32 = 86_400;

pub async fn remove(runs: Arc<Runs>, workspace: WorkspaceId, cut: Timestamp) -> anyhow::Result<()> {
    let pool = &runs.runtime.database;
    store::remove_manual_runs(pool, workspace, cut).await?;
    let filter = Filter { workspace, group: None, dataset: None, from: Timestamp::EPOCH, to: cut };
    for group in store::groups(pool, &filter).await? {
        let mut done_until = Timestamp::EPOCH;
        while done_until < cut {
            let mut transaction = pool.begin().await?;
            store::lock_groups(&mut transaction, &[group]).await?;
            let Some(oldest) = Scan::new(&runs.catalogue, group.key, Timestamp::EPOCH)
                .next(&mut transaction)
                .await?
            else {
                break;
            };
            done_until = cut
                .min(oldest.span.start.quarter_hour().max(done_until).plus_seconds(STEP_SECONDS));
            if oldest.span.start < done_until {
                freeze(&runs, &mut transaction, group, done_until).await?;
            }
            transaction.commit().await?;
        }
    }
    Ok(())
}

/// A batch that reaches past `until` keeps its runs, and one that is still running is not frozen.
async fn freeze(
    runs: &Runs,
    transaction: &mut PgConnection,
    group: GroupRef,
    until: Timestamp,
) -> anyhow::Result<()> {
    let mut books = Books::new(Timestamp::EPOCH..until, Calendar::QuarterHours);
    let mut overhang = ledger::post(runs, transaction, group.key, &mut books).await?;
    if let Some(since) = overhang.running_since {
        books = Books::new(Timestamp::EPOCH..since.quarter_hour(), Calendar::QuarterHours);
        overhang = ledger::post(runs, transaction, group.key, &mut books).await?;
    }
    quarter_hours::freeze(transaction, group.key, books.pages.into_iter()).await?;
    BLOCKS.remove_before::<()>(transaction, group.key, overhang.since).await?;
    Ok(batches::remove_before(transaction, group.key, overhang.since).await?)
}
