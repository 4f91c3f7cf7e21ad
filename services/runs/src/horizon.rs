//! Tells accounts up to when totals are frozen, so that no reading is accepted in that range again.

use std::sync::Arc;

use contracts::{GroupRef, Timestamp, WorkspaceId};

use crate::Runs;
use crate::history::Filter;
use crate::store::{self, old_runs};

pub async fn groups_of(runs: &Runs, workspace: WorkspaceId) -> sqlx::Result<Vec<GroupRef>> {
    let (from, to) = (Timestamp::EPOCH, Timestamp::FAR_FUTURE);
    let filter = Filter { workspace, group: None, dataset: None, from, to };
    store::groups(&runs.runtime.database, &filter).await
}

/// A database or a backup may hold frozen totals that accounts was never told of.
pub async fn note_frozen_totals(runs: Arc<Runs>) -> anyhow::Result<()> {
    for (workspace, until) in old_runs::frozen_until(&runs.runtime.database).await? {
        runs.accounts.note_removal(workspace, until).await?;
    }
    Ok(())
}
