//! Sessions, the networks that users have signed in from, and their queries.

use contracts::{SessionId, Timestamp, TokenHash, UserId};
use serde::Serialize;
use sqlx::{PgConnection, PgExecutor, PgPool, Result, query, query_as, query_scalar};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionRecord {
    pub id: SessionId,
    /// The IP address from which the user signed in.
    pub address: Option<String>,
    pub agent: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

pub async fn insert(
    transaction: &mut PgConnection,
    user: UserId,
    session: &SessionRecord,
    hash: &TokenHash,
) -> Result<()> {
    query!(
        "INSERT INTO accounts.sessions VALUES ($1, $2, $3, $4, $5, $6, $6, $7)",
        session.id.0,
        user.0,
        &hash[..],
        session.address,
        session.agent,
        session.created_at,
        session.expires_at
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub struct ActiveSession {
    pub id: SessionId,
    pub user_id: UserId,
    pub instance_admin: bool,
    pub announced_at: Timestamp,
}

pub async fn find_by_hash(
    pool: &PgPool,
    hash: &[u8],
    now: Timestamp,
) -> Result<Option<ActiveSession>> {
    query_as!(
        ActiveSession,
        "SELECT s.id, user_id, instance_admin, announced_at
         FROM accounts.sessions s JOIN accounts.users u ON u.id = s.user_id
         WHERE hash = $1 AND expires_at > $2 AND NOT blocked",
        hash,
        now
    )
    .fetch_optional(pool)
    .await
}

/// Records that `UserSignedIn` was sent for a session. Returns false if another request was first.
pub async fn mark_announced(
    transaction: &mut PgConnection,
    session: &ActiveSession,
    now: Timestamp,
) -> Result<bool> {
    let update = query!(
        "UPDATE accounts.sessions SET announced_at = $3 WHERE id = $1 AND announced_at = $2",
        session.id.0,
        session.announced_at,
        now
    );
    Ok(update.execute(transaction).await?.rows_affected() == 1)
}

pub async fn list(
    pool: &PgPool,
    user: UserId,
    after: Uuid,
    rows: i64,
) -> Result<Vec<SessionRecord>> {
    query_as!(
        SessionRecord,
        "SELECT id, address, agent, created_at, expires_at FROM accounts.sessions
         WHERE user_id = $1 AND id > $2 ORDER BY id LIMIT $3",
        user.0,
        after,
        rows
    )
    .fetch_all(pool)
    .await
}

pub async fn end(pool: &PgPool, user: UserId, id: SessionId) -> Result<bool> {
    let delete =
        query!("DELETE FROM accounts.sessions WHERE user_id = $1 AND id = $2", user.0, id.0);
    Ok(delete.execute(pool).await?.rows_affected() == 1)
}

pub async fn end_all(
    transaction: &mut PgConnection,
    user: UserId,
    except: Option<SessionId>,
) -> Result<()> {
    query!(
        "DELETE FROM accounts.sessions WHERE user_id = $1 AND id IS DISTINCT FROM $2",
        user.0,
        except as _
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub async fn expire(pool: &PgPool, now: Timestamp) -> Result<()> {
    query!("DELETE FROM accounts.sessions WHERE expires_at <= $1", now)
        .execute(pool)
        .await
        .map(drop)
}

pub async fn networks(database: impl PgExecutor<'_>, user: UserId) -> Result<Vec<String>> {
    query_scalar!("SELECT network FROM accounts.networks WHERE user_id = $1", user.0)
        .fetch_all(database)
        .await
}

pub async fn add_network(
    transaction: &mut PgConnection,
    user: UserId,
    network: &str,
) -> Result<()> {
    query!("INSERT INTO accounts.networks VALUES ($1, $2)", user.0, network)
        .execute(transaction)
        .await
        .map(drop)
}
