//! The table `event_types`: the types of event that workspaces have registered.

use contracts::{Timestamp, WorkspaceId};
use serde::Serialize;
use sqlx::{PgConnection, PgExecutor, PgPool, Result, query, query_as, query_scalar};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventType {
    pub id: Uuid,
    pub name: String,
    pub description: Option<String>,
    pub created_at: Timestamp,
}

/// Returns false if the name is taken.
pub async fn insert(pool: &PgPool, workspace: WorkspaceId, event_type: &EventType) -> Result<bool> {
    let insert = query!(
        "INSERT INTO dispatcher.event_types VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        event_type.id,
        workspace.0,
        event_type.name,
        event_type.description,
        event_type.created_at
    );
    Ok(insert.execute(pool).await?.rows_affected() == 1)
}

pub async fn set_description(pool: &PgPool, id: Uuid, description: Option<&str>) -> Result<()> {
    query!("UPDATE dispatcher.event_types SET description = $2 WHERE id = $1", id, description)
        .execute(pool)
        .await
        .map(drop)
}

pub async fn delete(transaction: &mut PgConnection, id: Uuid) -> Result<()> {
    query!("DELETE FROM dispatcher.event_types WHERE id = $1", id)
        .execute(transaction)
        .await
        .map(drop)
}

pub async fn list(
    pool: &PgPool,
    workspace: WorkspaceId,
    only: Option<Uuid>,
    after: Uuid,
    rows: i64,
) -> Result<Vec<EventType>> {
    query_as!(
        EventType,
        "SELECT id, name, description, created_at FROM dispatcher.event_types
         WHERE workspace_id = $1 AND id = coalesce($2, id) AND id > $3 ORDER BY id LIMIT $4",
        workspace.0,
        only,
        after,
        rows
    )
    .fetch_all(pool)
    .await
}

pub async fn exists(
    database: impl PgExecutor<'_>,
    workspace: WorkspaceId,
    name: &str,
) -> Result<bool> {
    query_scalar!(r#"SELECT EXISTS (SELECT FROM dispatcher.event_types WHERE workspace_id = $1 AND name = $2) AS "is!""#, workspace.0, name)
        .fetch_one(database)
        .await
}
