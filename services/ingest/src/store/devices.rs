//! Devices, and their queries.

use contracts::{DeviceId, DeviceKey, GroupId, Timestamp, TokenHash, WorkspaceId};
use serde::Serialize;
use sqlx::{PgExecutor, PgPool, Result, query, query_as};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Change;

/// Whatever sends readings: a sensor, a gateway, a script.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    pub id: DeviceId,
    pub group_id: GroupId,
    pub name: String,
    pub sensor_type: Option<String>,
    pub created_at: Timestamp,
}

pub async fn find(
    database: impl PgExecutor<'_>,
    workspace: WorkspaceId,
    id: DeviceId,
) -> Result<Option<Device>> {
    query_as!(
        Device,
        "SELECT d.id, group_id, d.name, sensor_type, d.created_at
         FROM ingest.devices d JOIN ingest.groups g ON g.id = d.group_id
         WHERE workspace_id = $1 AND d.id = $2 AND NOT d.deleted",
        workspace.0,
        id.0
    )
    .fetch_optional(database)
    .await
}

pub async fn list(pool: &PgPool, group: GroupId, after: Uuid, rows: i64) -> Result<Vec<Device>> {
    query_as!(
        Device,
        "SELECT id, group_id, name, sensor_type, created_at FROM ingest.devices
         WHERE group_id = $1 AND id > $2 AND NOT deleted ORDER BY id LIMIT $3",
        group.0,
        after,
        rows
    )
    .fetch_all(pool)
    .await
}

/// Lists the names of a group's devices, including deleted ones, whose readings stay.
pub async fn names(pool: &PgPool, group: GroupId) -> Result<Vec<(DeviceKey, String)>> {
    query!("SELECT key, name FROM ingest.devices WHERE group_id = $1", group.0)
        .map(|row| (row.key, row.name))
        .fetch_all(pool)
        .await
}

pub async fn insert(change: &mut Change, device: &Device, token: &TokenHash) -> Result<()> {
    query!(
        "INSERT INTO ingest.devices (id, group_id, name, sensor_type, token_hash, created_at, change)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
        device.id.0,
        device.group_id.0,
        device.name,
        device.sensor_type,
        &token[..],
        device.created_at,
        change.number
    )
    .execute(&mut *change.transaction)
    .await
    .map(drop)
}

pub async fn update(
    change: &mut Change,
    device: &Device,
    new_token: Option<&TokenHash>,
) -> Result<()> {
    query!(
        "UPDATE ingest.devices SET name = $2, sensor_type = $3, token_hash = coalesce($4, token_hash), change = $5
         WHERE id = $1",
        device.id.0,
        device.name,
        device.sensor_type,
        new_token.map(|token| &token[..]),
        change.number
    )
    .execute(&mut *change.transaction)
    .await
    .map(drop)
}

pub async fn delete(change: &mut Change, id: DeviceId) -> Result<()> {
    query!(
        "UPDATE ingest.devices SET deleted = true, change = $2 WHERE id = $1",
        id.0,
        change.number
    )
    .execute(&mut *change.transaction)
    .await
    .map(drop)
}

pub struct DeviceRecord {
    pub id: DeviceId,
    pub key: DeviceKey,
    pub group_id: GroupId,
    pub sensor_type: Option<String>,
    pub token_hash: TokenHash,
    pub deleted: bool,
}

pub async fn changed_since(pool: &PgPool, change: i64) -> Result<Vec<DeviceRecord>> {
    query_as!(
        DeviceRecord,
        r#"SELECT id, key, group_id, sensor_type, token_hash AS "token_hash: TokenHash", deleted FROM ingest.devices WHERE change > $1"#,
        change
    )
    .fetch_all(pool)
    .await
}
