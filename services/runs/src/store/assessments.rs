//! The table `assessments`, which keeps each group's yearly figures.

use contracts::{GroupId, GroupKey, GroupRef, Timestamp, WorkspaceId};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool, Result, query, query_as, query_scalar};
use uuid::Uuid;

use crate::model::Assessment;

/// Makes the workspace's missing and expired figures due.
pub async fn request(pool: &PgPool, workspace: WorkspaceId, now: Timestamp) -> Result<()> {
    query!(
        "WITH expired AS (
             SELECT group_id FROM runs.assessments WHERE workspace_id = $1 AND expires_at <= $2 AND NOT is_due FOR UPDATE SKIP LOCKED),
         renewed AS (UPDATE runs.assessments SET is_due = true WHERE group_id IN (SELECT group_id FROM expired))
         INSERT INTO runs.assessments (group_id, group_key, workspace_id)
         SELECT id, key, $1 FROM runs.groups g
         WHERE workspace_id = $1 AND NOT EXISTS (SELECT FROM runs.assessments WHERE group_id = g.id)
         ORDER BY key ON CONFLICT DO NOTHING",
        workspace.0,
        now
    )
    .execute(pool)
    .await
    .map(drop)
}

pub async fn count_due(pool: &PgPool, workspace: WorkspaceId) -> Result<i64> {
    query_scalar!(
        r#"SELECT count(*) AS "count!" FROM runs.assessments WHERE workspace_id = $1 AND is_due"#,
        workspace.0
    )
    .fetch_one(pool)
    .await
}

pub struct Stored {
    pub group_id: GroupId,
    pub is_due: bool,
    pub figures: Option<Json<Assessment>>,
}

pub async fn list(
    pool: &PgPool,
    workspace: WorkspaceId,
    after: Uuid,
    rows: i64,
) -> Result<Vec<Stored>> {
    query_as!(
        Stored,
        r#"SELECT group_id, is_due, figures AS "figures: _" FROM runs.assessments
           WHERE workspace_id = $1 AND group_id > $2 AND (is_due OR figures IS NOT NULL) ORDER BY group_id LIMIT $3"#,
        workspace.0,
        after,
        rows
    )
    .fetch_all(pool)
    .await
}

pub async fn due(pool: &PgPool) -> Result<Vec<Uuid>> {
    query_scalar!("SELECT group_id FROM runs.assessments WHERE is_due ORDER BY expires_at LIMIT 20")
        .fetch_all(pool)
        .await
}

/// Clears the expiry of figures that are due, so that a change during their computation sets it again.
pub async fn begin(pool: &PgPool, id: GroupId) -> Result<Option<GroupRef>> {
    query_as!(
        GroupRef,
        "UPDATE runs.assessments SET expires_at = $2 WHERE group_id = $1 AND is_due
         RETURNING group_key AS key, group_id AS id, workspace_id AS owner_id",
        id.0,
        Timestamp::FAR_FUTURE
    )
    .fetch_optional(pool)
    .await
}

/// Leaves the figures as they are, until `expires_at`.
pub async fn keep(pool: &PgPool, id: GroupId, expires_at: Timestamp) -> Result<()> {
    query!(
        "UPDATE runs.assessments SET expires_at = $2, is_due = false WHERE group_id = $1",
        id.0,
        expires_at
    )
    .execute(pool)
    .await
    .map(drop)
}

pub async fn save(
    pool: &PgPool,
    id: GroupId,
    figures: Option<Assessment>,
    expires_at: Timestamp,
) -> Result<()> {
    query!(
        "UPDATE runs.assessments SET figures = $2, expires_at = least(expires_at, $3), is_due = false WHERE group_id = $1",
        id.0,
        figures.map(Json) as _,
        expires_at
    )
    .execute(pool)
    .await
    .map(drop)
}

/// Expires the figures of groups whose past has changed.
pub async fn expire(
    transaction: &mut PgConnection,
    groups: &[GroupKey],
    now: Timestamp,
) -> Result<()> {
    if !groups.is_empty() {
        let update = query!(
            "UPDATE runs.assessments SET expires_at = least(expires_at, $2) WHERE group_key = ANY($1)",
            groups,
            now
        );
        update.execute(transaction).await?;
    }
    Ok(())
}
