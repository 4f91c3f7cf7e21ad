//! Tells accounts up to when totals are frozen, so that no reading is accepted in that range again.

use std::sync::Arc;
use std::time::Duration;

use contracts::{GroupRef, Timestamp, WorkspaceId};
use platform::retention::note_removal;
use tokio::sync::OnceCell;

use crate::history::Filter;
use crate::store::{self, old_runs};
use crate::{Runs, retention};

const RETRY_PAUSE: Duration = Duration::from_secs(2);

pub async fn groups_of(runs: &Runs, workspace: WorkspaceId) -> sqlx::Result<Vec<GroupRef>> {
    let (from, to) = (Timestamp::EPOCH, Timestamp::FAR_FUTURE);
    let filter = Filter { workspace, group: None, dataset: None, from, to };
    store::groups(&runs.runtime.database, &filter).await
}

/// The horizon is left free where there is nothing to remove, so that such a workspace can still
/// turn retention off and import older history.
pub async fn note_and_remove(
    runs: Arc<Runs>,
    workspace: WorkspaceId,
    cut: Timestamp,
) -> anyhow::Result<()> {
    for group in groups_of(&runs, workspace).await? {
        let first =
            old_runs::first(&mut *runs.runtime.database.acquire().await?, group.key, cut).await?;
        if first.is_some() {
            note_removal(&runs.accounts, workspace, cut).await?;
            break;
        }
    }
    retention::remove(runs, workspace, cut).await
}

/// Once after each start. A database or a backup may hold frozen totals that accounts was never told of.
pub fn note_frozen_totals(runs: &Arc<Runs>) {
    let shared = Arc::new((runs.clone(), OnceCell::new()));
    runs.runtime.every("the report of frozen totals", RETRY_PAUSE, move || {
        let shared = shared.clone();
        async move {
            let (runs, done) = &*shared;
            done.get_or_try_init(|| note_all(runs)).await.copied()
        }
    });
}

async fn note_all(runs: &Runs) -> anyhow::Result<()> {
    for (workspace, until) in old_runs::frozen_until(&runs.runtime.database).await? {
        note_removal(&runs.accounts, workspace, until).await?;
    }
    Ok(())
}
