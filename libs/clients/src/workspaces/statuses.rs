//! Which workspaces are closed, and how long each keeps its data.

use anyhow::ensure;
use contracts::{Changes, WorkspaceId, WorkspaceStatuses};
use errors::Outage;
use parking_lot::RwLock;
use platform::{Feed, Replica};

use crate::AccountsClient;

pub type Statuses = Replica<StatusFeed>;

pub struct StatusFeed(pub AccountsClient);

impl Feed for StatusFeed {
    type Items = WorkspaceStatuses;
    type Copy = WorkspaceStatuses;
    const NAME: &str = "the list of closed workspaces and retentions";
    const TOPICS: &[&str] = &[super::TABLE];

    /// A retention also changes when its notice ends, so each fetch is a new version of the whole list.
    async fn fetch(&self, after: i64) -> anyhow::Result<Changes<WorkspaceStatuses>> {
        let items = self.0.workspace_statuses().await?;
        Ok(Changes { version: after + 1, latest: after + 1, items })
    }

    async fn apply(
        &self,
        _: i64,
        changes: Changes<WorkspaceStatuses>,
        copy: &RwLock<WorkspaceStatuses>,
    ) -> anyhow::Result<()> {
        *copy.write() = changes.items;
        Ok(())
    }
}

/// Whether the workspace is suspended or deleted. It is an outage until the statuses are loaded.
pub fn is_closed(statuses: &Statuses, workspace: WorkspaceId) -> anyhow::Result<bool> {
    ensure!(statuses.is_loaded(), Outage("accounts"));
    Ok(statuses.read().closed.contains(&workspace))
}
