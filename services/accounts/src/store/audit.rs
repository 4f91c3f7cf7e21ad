//! The entries of the audit log, and their queries.

use contracts::{AuditedChange, AuditedOutcome, Member, Timestamp};
use serde::Serialize;
use serde_json::Value;
use sqlx::{PgConnection, PgPool, Result, query, query_as};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    pub id: Uuid,
    pub at: Timestamp,
    /// Null for a token that belongs to no user, and once the account is deleted.
    pub user_id: Option<Uuid>,
    pub user_name: Option<String>,
    /// Null for a session.
    pub token_id: Option<Uuid>,
    pub token_name: Option<String>,
    /// Such as `PUT /api/v1/datasets/{id}`.
    pub action: String,
    /// The id in the request's path.
    pub subject_id: Option<Uuid>,
    pub created_id: Option<Uuid>,
    /// The answer's HTTP status. If it is null or from 500 up, the change may or may not have been made.
    pub status: Option<i16>,
    /// For a change of retention: `{"retentionDays": {"from": null, "to": 400}}`.
    #[schema(value_type = Option<Object>)]
    pub changes: Option<Value>,
}

/// Adds an entry. A change of a token or an invitation is logged in the workspace that owns it. That is
/// looked up here by the id in the path, and in [`record_outcome`] by the id that was created.
pub async fn insert(pool: &PgPool, id: Uuid, at: Timestamp, change: &AuditedChange) -> Result<()> {
    query!(
        "INSERT INTO accounts.audit (id, at, workspace_id, user_id, token_id, action, subject_id)
         VALUES ($1, $2, coalesce((SELECT workspace_id FROM accounts.tokens WHERE id = $7 AND $8),
                                  (SELECT workspace_id FROM accounts.letters WHERE id = $7 AND $8),
                                  (SELECT id FROM accounts.workspaces WHERE id = $3)),
                 (SELECT id FROM accounts.users WHERE id = $4), $5, $6, $7)",
        id,
        at,
        change.workspace as _,
        change.user as _,
        change.token as _,
        change.action,
        change.subject,
        change.by_instance_admin
    )
    .execute(pool)
    .await
    .map(drop)
}

pub async fn record_outcome(pool: &PgPool, id: Uuid, outcome: &AuditedOutcome) -> Result<()> {
    query!(
        "UPDATE accounts.audit SET status = $2, created_id = $3, workspace_id = coalesce(
             (SELECT workspace_id FROM accounts.tokens WHERE id = $3), (SELECT workspace_id FROM accounts.letters WHERE id = $3), workspace_id)
         WHERE id = $1",
        id,
        outcome.status as i16,
        outcome.created
    )
    .execute(pool)
    .await
    .map(drop)
}

pub async fn record_values(transaction: &mut PgConnection, id: Uuid, changes: Value) -> Result<()> {
    let update = query!("UPDATE accounts.audit SET changes = $2 WHERE id = $1", id, changes);
    update.execute(transaction).await.map(drop)
}

pub async fn delete(pool: &PgPool, id: Uuid) -> Result<()> {
    query!("DELETE FROM accounts.audit WHERE id = $1", id).execute(pool).await.map(drop)
}

/// Lists a workspace's entries. The instance administrator also sees those of no workspace.
pub async fn list(
    pool: &PgPool,
    member: Member,
    about: Option<Uuid>,
    before: Uuid,
    rows: i64,
) -> Result<Vec<AuditEntry>> {
    query_as!(
        AuditEntry,
        r#"SELECT a.id, at, a.user_id, u.name AS "user_name?", token_id, t.name AS "token_name?", action, subject_id, created_id, status, changes
           FROM accounts.audit a LEFT JOIN accounts.users u ON u.id = a.user_id LEFT JOIN accounts.tokens t ON t.id = token_id
           WHERE (a.workspace_id = $1 OR (a.workspace_id IS NULL AND $2)) AND a.id < $4
             AND ($3::uuid IS NULL OR $3 IN (a.user_id, token_id, subject_id, created_id))
           ORDER BY a.id DESC LIMIT $5"#,
        member.workspace.0,
        member.instance_admin,
        about,
        before,
        rows
    )
    .fetch_all(pool)
    .await
}

pub async fn expire(pool: &PgPool, before: Timestamp) -> Result<()> {
    query!("DELETE FROM accounts.audit WHERE at < $1", before).execute(pool).await.map(drop)
}
