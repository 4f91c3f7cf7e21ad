//! A user's push devices, and their queries.

use contracts::{ChannelId, PushDevice, PushDeviceId, PushTarget, Timestamp, UserId};
use serde::Serialize;
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool, Result, query, query_as};
use utoipa::ToSchema;
use uuid::Uuid;

/// An app or a browser that takes push messages. Its token and keys are never returned.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RegisteredDevice {
    pub id: PushDeviceId,
    pub name: String,
    pub channel_id: ChannelId,
    pub created_at: Timestamp,
}

/// Registers a device, in place of an earlier registration of it by any user.
pub async fn replace(
    transaction: &mut PgConnection,
    user: UserId,
    device: &RegisteredDevice,
    target: &PushTarget,
) -> Result<()> {
    query!(
        "WITH earlier AS (DELETE FROM accounts.push_devices WHERE target = $5 AND channel_id = $3)
         INSERT INTO accounts.push_devices VALUES ($1, $2, $3, $4, $5, $6)",
        device.id.0,
        user.0,
        device.channel_id.0,
        device.name,
        Json(target) as _,
        device.created_at
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub async fn list(
    pool: &PgPool,
    user: UserId,
    after: Uuid,
    rows: i64,
) -> Result<Vec<RegisteredDevice>> {
    query_as!(
        RegisteredDevice,
        "SELECT id, name, channel_id, created_at FROM accounts.push_devices
         WHERE user_id = $1 AND id > $2 ORDER BY id LIMIT $3",
        user.0,
        after,
        rows
    )
    .fetch_all(pool)
    .await
}

pub async fn targets(database: impl PgExecutor<'_>, user: UserId) -> Result<Vec<PushDevice>> {
    query!(r#"SELECT id, channel_id, target AS "target: Json<PushTarget>" FROM accounts.push_devices WHERE user_id = $1"#, user.0)
        .map(|row| PushDevice { id: row.id.into(), channel: row.channel_id.into(), target: row.target.0 })
        .fetch_all(database)
        .await
}

/// Deletes a device. Without `owner`, it may be any user's.
pub async fn delete(pool: &PgPool, owner: Option<UserId>, id: PushDeviceId) -> Result<bool> {
    let delete = query!(
        "DELETE FROM accounts.push_devices WHERE user_id = coalesce($1, user_id) AND id = $2",
        owner as _,
        id.0
    );
    Ok(delete.execute(pool).await?.rows_affected() == 1)
}
