//! The SQL of the sender service.

pub mod destinations;
pub mod reports;
pub mod schedules;
pub mod steps;

use contracts::WorkspaceId;
use sqlx::{PgPool, query};

/// Deletes a workspace's rows. Its documents stay in the archive.
pub async fn erase(pool: &PgPool, workspace: WorkspaceId) -> anyhow::Result<()> {
    query!(
        "WITH reports AS (DELETE FROM sender.reports WHERE workspace_id = $1),
              schedules AS (DELETE FROM sender.schedules WHERE workspace_id = $1)
         DELETE FROM sender.destinations WHERE workspace_id = $1",
        workspace.0
    )
    .execute(pool)
    .await?;
    Ok(())
}

/// Deletes exports and releases queued steps, since a backup holds neither their files nor the queues.
pub async fn after_restore(pool: &PgPool) -> sqlx::Result<()> {
    query!("DELETE FROM sender.reports WHERE kind IN ('runs', 'readings')").execute(pool).await?;
    query!("DELETE FROM sender.leases").execute(pool).await.map(drop)
}
