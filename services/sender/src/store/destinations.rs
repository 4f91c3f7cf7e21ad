//! Destinations, and their queries.

use contracts::{DestinationId, Timestamp, WorkspaceId};
use serde::Serialize;
use sqlx::{PgPool, Result, query, query_as};
use utoipa::ToSchema;
use uuid::Uuid;

/// An adapter that reports can be sent to.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Destination {
    pub id: DestinationId,
    #[serde(skip)]
    pub workspace_id: WorkspaceId,
    pub name: String,
    pub url: String,
    /// The bearer token, encrypted.
    #[serde(skip)]
    pub token: Option<Vec<u8>>,
    pub created_at: Timestamp,
}

pub async fn save(pool: &PgPool, destination: &Destination) -> Result<()> {
    let Destination { id, workspace_id, name, url, token, created_at } = destination;
    query!(
        "INSERT INTO sender.destinations VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE SET name = $3, url = $4, token = $5",
        id.0,
        workspace_id.0,
        name,
        url,
        token.as_deref(),
        created_at
    )
    .execute(pool)
    .await
    .map(drop)
}

pub async fn find(
    pool: &PgPool,
    workspace: WorkspaceId,
    id: DestinationId,
) -> Result<Option<Destination>> {
    query_as!(
        Destination,
        "SELECT * FROM sender.destinations WHERE workspace_id = $1 AND id = $2",
        workspace.0,
        id.0
    )
    .fetch_optional(pool)
    .await
}

pub async fn list(
    pool: &PgPool,
    workspace: WorkspaceId,
    after: Uuid,
    rows: i64,
) -> Result<Vec<Destination>> {
    query_as!(Destination, "SELECT * FROM sender.destinations WHERE workspace_id = $1 AND id > $2 ORDER BY id LIMIT $3", workspace.0, after, rows)
        .fetch_all(pool)
        .await
}

/// Deletes a destination. It fails on the foreign key while a schedule names it.
pub async fn delete(pool: &PgPool, workspace: WorkspaceId, id: DestinationId) -> Result<bool> {
    let delete = query!(
        "DELETE FROM sender.destinations WHERE workspace_id = $1 AND id = $2",
        workspace.0,
        id.0
    );
    Ok(delete.execute(pool).await?.rows_affected() > 0)
}
