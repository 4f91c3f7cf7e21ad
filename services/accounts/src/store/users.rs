//! Users, and their queries.

use contracts::{ProfileFacts, Timestamp, UserId};
use serde::Serialize;
use sqlx::{PgConnection, PgExecutor, PgPool, Result, query, query_as, query_scalar};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub email: String,
    /// The phone number, once it is confirmed.
    pub phone: Option<String>,
    pub instance_admin: bool,
    pub blocked: bool,
    pub created_at: Timestamp,
    #[serde(skip)]
    pub password_hash: String,
}

/// Adds a user. Returns false if the address has an account already.
pub async fn insert(transaction: &mut PgConnection, user: &User) -> Result<bool> {
    let insert = query!(
        "INSERT INTO accounts.users (id, email, name, password_hash, instance_admin, created_at)
         VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (email) DO NOTHING",
        user.id.0,
        user.email,
        user.name,
        user.password_hash,
        user.instance_admin,
        user.created_at
    );
    Ok(insert.execute(transaction).await?.rows_affected() == 1)
}

/// Saves a user, and returns the data of their `UserChanged` event.
pub async fn update(transaction: &mut PgConnection, user: &User) -> Result<ProfileFacts> {
    let source_version = query_scalar!(
        "UPDATE accounts.users SET name = $2, password_hash = $3, phone = $4, instance_admin = $5, blocked = $6,
             version = version + 1
         WHERE id = $1 RETURNING version",
        user.id.0,
        user.name,
        user.password_hash,
        user.phone,
        user.instance_admin,
        user.blocked
    )
    .fetch_one(transaction)
    .await?;
    let name = Some(user.name.clone());
    Ok(ProfileFacts { user_id: user.id, source_version, name, blocked: user.blocked })
}

/// Deletes a user with their sessions, tokens, push devices, memberships and one-time messages.
pub async fn delete(transaction: &mut PgConnection, id: UserId) -> Result<ProfileFacts> {
    let row = query!("DELETE FROM accounts.users WHERE id = $1 RETURNING version, blocked", id.0)
        .fetch_one(transaction)
        .await?;
    let source_version = row.version + 1;
    Ok(ProfileFacts { user_id: id, source_version, name: None, blocked: row.blocked })
}

/// Locks a user. Every change of a user holds this lock, which also orders the user's events.
pub async fn lock(transaction: &mut PgConnection, id: UserId) -> Result<Option<User>> {
    let lock = query!("SELECT FROM accounts.users WHERE id = $1 FOR UPDATE", id.0);
    lock.execute(&mut *transaction).await?;
    find(transaction, id).await
}

pub async fn find(database: impl PgExecutor<'_>, id: UserId) -> Result<Option<User>> {
    query_as!(
        User,
        "SELECT id, name, email, phone, instance_admin, blocked, created_at, password_hash
         FROM accounts.users WHERE id = $1",
        id.0
    )
    .fetch_optional(database)
    .await
}

pub async fn find_by_email(pool: &PgPool, email: &str) -> Result<Option<User>> {
    let id = query_scalar!("SELECT id FROM accounts.users WHERE email = $1", email);
    match id.fetch_optional(pool).await? {
        Some(id) => find(pool, id.into()).await,
        None => Ok(None),
    }
}

pub async fn list(pool: &PgPool, after: Uuid, rows: i64) -> Result<Vec<User>> {
    query_as!(
        User,
        "SELECT id, name, email, phone, instance_admin, blocked, created_at, password_hash
         FROM accounts.users WHERE id > $1 ORDER BY id LIMIT $2",
        after,
        rows
    )
    .fetch_all(pool)
    .await
}

pub async fn has_instance_admin(pool: &PgPool) -> Result<bool> {
    query_scalar!(r#"SELECT EXISTS (SELECT FROM accounts.users WHERE instance_admin) AS "has!""#)
        .fetch_one(pool)
        .await
}
