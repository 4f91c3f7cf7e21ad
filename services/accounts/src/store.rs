//! A `scope` of `None` is the instance administrator's: every workspace.

use contracts::{Member, Role, TokenHash, TokenId, WorkspaceId};
use sqlx::{PgConnection, PgPool, Result, query, query_as, query_scalar};
use uuid::Uuid;

use crate::tokens::Token;
use crate::workspaces::Workspace;

/// The lock keeps two processes that start together from making two first workspaces.
pub async fn lock_first_workspace(transaction: &mut PgConnection) -> Result<Option<WorkspaceId>> {
    query!("LOCK accounts.workspaces IN EXCLUSIVE MODE").execute(&mut *transaction).await?;
    let first = query_scalar!("SELECT id FROM accounts.workspaces ORDER BY id LIMIT 1");
    Ok(first.fetch_optional(transaction).await?.map(WorkspaceId))
}

pub async fn insert_workspace(connection: &mut PgConnection, workspace: &Workspace) -> Result<()> {
    let Workspace { id, name, created_at, retention_days } = workspace;
    let insert = query!(
        "INSERT INTO accounts.workspaces VALUES ($1, $2, $3, $4)",
        id.0,
        name,
        *created_at,
        *retention_days
    );
    insert.execute(connection).await.map(drop)
}

pub async fn retentions(pool: &PgPool) -> Result<Vec<(WorkspaceId, i32)>> {
    query!(r#"SELECT id, retention_days AS "days!" FROM accounts.workspaces WHERE retention_days IS NOT NULL"#)
        .map(|row| (row.id.into(), row.days))
        .fetch_all(pool)
        .await
}

pub async fn update_workspace(pool: &PgPool, workspace: &Workspace) -> Result<()> {
    let update = query!(
        "UPDATE accounts.workspaces SET name = $2, retention_days = $3 WHERE id = $1",
        workspace.id.0,
        workspace.name,
        workspace.retention_days
    );
    update.execute(pool).await.map(drop)
}

pub async fn workspace(
    pool: &PgPool,
    scope: Option<WorkspaceId>,
    id: WorkspaceId,
) -> Result<Option<Workspace>> {
    query_as!(
        Workspace,
        "SELECT id, name, retention_days, created_at FROM accounts.workspaces WHERE id = $2 AND id = coalesce($1, id)",
        scope.map(|scope| scope.0),
        id.0
    )
    .fetch_optional(pool)
    .await
}

pub async fn workspaces(
    pool: &PgPool,
    scope: Option<WorkspaceId>,
    after: Uuid,
    rows: i64,
) -> Result<Vec<Workspace>> {
    query_as!(
        Workspace,
        "SELECT id, name, retention_days, created_at FROM accounts.workspaces
         WHERE id = coalesce($1, id) AND id > $2 ORDER BY id LIMIT $3",
        scope.map(|scope| scope.0),
        after,
        rows
    )
    .fetch_all(pool)
    .await
}

pub async fn insert_token(
    connection: &mut PgConnection,
    token: &Token,
    hash: &TokenHash,
) -> Result<()> {
    query!(
        "INSERT INTO accounts.tokens (id, workspace_id, name, role, instance_admin, hash, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (hash) DO NOTHING",
        token.id.0,
        token.workspace_id.0,
        token.name,
        token.role as Role,
        token.instance_admin,
        &hash[..],
        token.created_at
    )
    .execute(connection)
    .await
    .map(drop)
}

pub async fn update_token(pool: &PgPool, token: &Token) -> Result<()> {
    query!(
        "UPDATE accounts.tokens SET name = $2, role = $3 WHERE id = $1",
        token.id.0,
        token.name,
        token.role as Role
    )
    .execute(pool)
    .await
    .map(drop)
}

pub async fn revoke_token(pool: &PgPool, id: TokenId) -> Result<()> {
    query!("UPDATE accounts.tokens SET revoked = true WHERE id = $1", id.0)
        .execute(pool)
        .await
        .map(drop)
}

pub async fn token(
    pool: &PgPool,
    scope: Option<WorkspaceId>,
    id: TokenId,
) -> Result<Option<Token>> {
    query_as!(
        Token,
        r#"SELECT id, workspace_id, name, role AS "role: Role", instance_admin, created_at FROM accounts.tokens
           WHERE workspace_id = coalesce($1, workspace_id) AND id = $2 AND NOT revoked"#,
        scope.map(|scope| scope.0),
        id.0
    )
    .fetch_optional(pool)
    .await
}

pub async fn tokens(
    pool: &PgPool,
    scope: Option<WorkspaceId>,
    after: Uuid,
    rows: i64,
) -> Result<Vec<Token>> {
    query_as!(
        Token,
        r#"SELECT id, workspace_id, name, role AS "role: Role", instance_admin, created_at FROM accounts.tokens
           WHERE workspace_id = coalesce($1, workspace_id) AND id > $2 AND NOT revoked ORDER BY id LIMIT $3"#,
        scope.map(|scope| scope.0),
        after,
        rows
    )
    .fetch_all(pool)
    .await
}

pub async fn member(pool: &PgPool, hash: &[u8]) -> Result<Option<Member>> {
    query_as!(
        Member,
        r#"SELECT workspace_id AS workspace, role AS "role: Role", instance_admin FROM accounts.tokens
           WHERE hash = $1 AND NOT revoked"#,
        hash
    )
    .fetch_optional(pool)
    .await
}
