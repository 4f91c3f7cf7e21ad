//! The table `actions`.

use contracts::{ActionId, Member, WorkspaceId};
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool, Result, query, query_as, query_scalar};
use uuid::Uuid;

use crate::model::{Action, ActionTerms, Medium};

/// Locks the table for a change of actions or event types, so that two changes cannot make a loop together.
pub async fn lock(transaction: &mut PgConnection) -> Result<()> {
    query!("LOCK dispatcher.actions IN SHARE ROW EXCLUSIVE MODE")
        .execute(transaction)
        .await
        .map(drop)
}

pub async fn save(transaction: &mut PgConnection, action: &Action) -> Result<()> {
    query!(
        "INSERT INTO dispatcher.actions (id, workspace_id, channel_id, terms, created_at) VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (id) DO UPDATE SET workspace_id = $2, channel_id = $3, terms = $4",
        action.id.0,
        action.workspace_id as _,
        action.terms.channel_id.0,
        &action.terms as _,
        action.created_at
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub async fn delete(pool: &PgPool, id: ActionId) -> Result<()> {
    query!("DELETE FROM dispatcher.actions WHERE id = $1", id.0).execute(pool).await.map(drop)
}

/// Lists the workspace's actions and, for the instance administrator, those on users' events.
pub async fn list(
    database: impl PgExecutor<'_>,
    member: Member,
    only: Option<ActionId>,
    after: Uuid,
    rows: i64,
) -> Result<Vec<Action>> {
    query_as!(
        Action,
        r#"SELECT id, workspace_id AS "workspace_id: _", terms AS "terms: _", created_at FROM dispatcher.actions
           WHERE (workspace_id = $1 OR $2 AND workspace_id IS NULL) AND id = coalesce($3, id) AND id > $4 ORDER BY id LIMIT $5"#,
        member.workspace.0,
        member.instance_admin,
        only as _,
        after,
        rows
    )
    .fetch_all(database)
    .await
}

/// Lists the actions on an event, each with its channel's medium.
pub async fn for_event(
    pool: &PgPool,
    workspace: Option<WorkspaceId>,
    event: &str,
) -> Result<Vec<(Action, Medium)>> {
    query!(
        r#"SELECT a.id, terms AS "terms: Json<ActionTerms>", a.created_at, medium AS "medium: Medium"
           FROM dispatcher.actions a JOIN dispatcher.channels c ON c.id = channel_id
           WHERE (a.workspace_id = $1 OR $1 IS NULL AND a.workspace_id IS NULL) AND event = $2 ORDER BY a.id"#,
        workspace as _,
        event
    )
    .map(|row| {
        let id = row.id.into();
        let action =
            Action { id, workspace_id: workspace, terms: row.terms, created_at: row.created_at };
        (action, row.medium)
    })
    .fetch_all(pool)
    .await
}

/// Whether the chains that start at `event` lead back to it.
pub async fn has_loop(
    transaction: &mut PgConnection,
    workspace: Option<WorkspaceId>,
    event: &str,
) -> Result<bool> {
    query_scalar!(
        r#"WITH RECURSIVE reached (name) AS (
               SELECT then_event FROM dispatcher.actions WHERE workspace_id = $1 AND event = $2
               UNION SELECT then_event FROM reached JOIN dispatcher.actions ON workspace_id = $1 AND event = name)
           SELECT EXISTS (SELECT FROM reached WHERE name = $2) AS "loops!""#,
        workspace as _,
        event
    )
    .fetch_one(transaction)
    .await
}

pub async fn any_uses_event(
    transaction: &mut PgConnection,
    workspace: WorkspaceId,
    event: &str,
) -> Result<bool> {
    query_scalar!(
        r#"SELECT EXISTS (SELECT FROM dispatcher.actions WHERE workspace_id = $1 AND $2 IN (event, then_event)) AS "named!""#,
        workspace.0,
        event
    )
    .fetch_one(transaction)
    .await
}
