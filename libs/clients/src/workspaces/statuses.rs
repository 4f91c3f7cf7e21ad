//! Which workspaces are closed, and how long each keeps its data.

use anyhow::ensure;
use contracts::{WorkspaceId, WorkspaceStatuses};
use errors::Outage;
use parking_lot::RwLock;
use platform::{Feed, Replica};

use crate::AccountsClient;

pub type Statuses = Replica<StatusFeed>;

pub struct StatusFeed(pub AccountsClient);

impl Feed for StatusFeed {
    type Copy = WorkspaceStatuses;
    const NAME: &str = "the list of closed workspaces and retentions";
    const TABLE: &str = super::TABLE;

    /// The list is short, so it is fetched whole.
    async fn apply_changes(&self, version: i64, copy: &RwLock<Self::Copy>) -> anyhow::Result<i64> {
        let statuses = self.0.workspace_statuses().await?;
        *copy.write() = statuses;
        Ok(version + 1)
    }
}

/// Whether the workspace is suspended or deleted. It is an outage until the statuses are loaded.
pub fn is_closed(statuses: &Statuses, workspace: WorkspaceId) -> anyhow::Result<bool> {
    ensure!(statuses.is_loaded(), Outage("accounts"));
    Ok(statuses.read().closed.contains(&workspace))
}
