//! The table `channels`.

use contracts::{ChannelId, Timestamp, WorkspaceId};
use sqlx::{PgConnection, PgExecutor, PgPool, Result, query, query_as, query_scalar};

use crate::channel::{Kind, StoredChannel};
use crate::model::Medium;

/// Inserts or updates a channel. An update also ends its pause, since it may have fixed the cause.
pub async fn save(pool: &PgPool, channel: &StoredChannel) -> Result<()> {
    query!(
        "INSERT INTO dispatcher.channels (id, workspace_id, name, kind, medium, enabled, settings, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
         ON CONFLICT (id) DO UPDATE SET name = $3, enabled = $6, settings = $7, not_before = 'epoch'",
        channel.id.0,
        channel.workspace_id as _,
        channel.name,
        channel.kind as Kind,
        channel.medium as Medium,
        channel.enabled,
        channel.settings,
        channel.created_at
    )
    .execute(pool)
    .await
    .map(drop)
}

pub async fn delete(pool: &PgPool, id: ChannelId) -> Result<()> {
    let mut transaction = pool.begin().await?;
    // The lock keeps new deliveries out until the channel is gone.
    query!("SELECT FROM dispatcher.channels WHERE id = $1 FOR UPDATE", id.0)
        .execute(&mut *transaction)
        .await?;
    // Without its lease, an attempt that has begun does not send.
    query!("DELETE FROM dispatcher.leases l USING dispatcher.deliveries d WHERE d.id = l.id AND channel_id = $1", id.0)
        .execute(&mut *transaction)
        .await?;
    query!(
        "UPDATE dispatcher.deliveries SET status = 'failed', due_at = NULL, last_error = 'the channel was deleted'
         WHERE channel_id = $1 AND due_at IS NOT NULL",
        id.0
    )
    .execute(&mut *transaction)
    .await?;
    query!("DELETE FROM dispatcher.channels WHERE id = $1", id.0)
        .execute(&mut *transaction)
        .await?;
    transaction.commit().await
}

pub async fn by_id(database: impl PgExecutor<'_>, id: ChannelId) -> Result<Option<StoredChannel>> {
    query_as!(
        StoredChannel,
        r#"SELECT id, workspace_id AS "workspace_id: _", name, kind AS "kind: _", medium AS "medium: _", enabled, settings, created_at
           FROM dispatcher.channels WHERE id = $1"#,
        id.0
    )
    .fetch_optional(database)
    .await
}

/// Lists the workspace's own channels, and the shared ones.
pub async fn list(pool: &PgPool, workspace: WorkspaceId) -> Result<Vec<StoredChannel>> {
    query_as!(
        StoredChannel,
        r#"SELECT id, workspace_id AS "workspace_id: _", name, kind AS "kind: _", medium AS "medium: _", enabled, settings, created_at
           FROM dispatcher.channels WHERE workspace_id = $1 OR workspace_id IS NULL ORDER BY id"#,
        workspace.0
    )
    .fetch_all(pool)
    .await
}

/// Lists the channels for a message that has no action: the workspace's own before shared ones,
/// and then the oldest first.
pub async fn defaults(
    pool: &PgPool,
    workspace: Option<WorkspaceId>,
    medium: Medium,
) -> Result<Vec<ChannelId>> {
    query_scalar!(
        r#"SELECT id AS "id: ChannelId" FROM dispatcher.channels WHERE (workspace_id = $1 OR workspace_id IS NULL) AND medium = $2 AND enabled
         ORDER BY workspace_id NULLS LAST, id"#,
        workspace as _,
        medium as Medium
    )
    .fetch_all(pool)
    .await
}

pub async fn pause_until(
    transaction: &mut PgConnection,
    id: ChannelId,
    until: Timestamp,
) -> Result<()> {
    query!(
        "UPDATE dispatcher.channels SET not_before = greatest(not_before, $2) WHERE id = $1",
        id.0,
        until
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub async fn disable(transaction: &mut PgConnection, id: ChannelId) -> Result<()> {
    query!("UPDATE dispatcher.channels SET enabled = false WHERE id = $1", id.0)
        .execute(transaction)
        .await
        .map(drop)
}
