//! The table `comments`.

use contracts::{CommentId, Member, Timestamp, UserId, WorkspaceId};
use serde::Serialize;
use sqlx::{PgConnection, PgPool, Result, query, query_as};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    pub id: CommentId,
    /// The alert or the dataset that it is about.
    pub subject_id: Uuid,
    pub parent_id: Option<CommentId>,
    /// 1 at the top of a thread, and at most 6.
    pub depth: i32,
    /// Null for an API token, a deleted account and a hidden comment.
    pub author_id: Option<UserId>,
    pub author_name: Option<String>,
    /// Null while it is hidden.
    pub text: Option<String>,
    /// Whether it was deleted or its author is blocked. It stays in the list for the sake of its replies.
    pub hidden: bool,
    pub created_at: Timestamp,
    pub edited_at: Option<Timestamp>,
    #[serde(skip)]
    pub path: Vec<Uuid>,
}

/// Inserts a comment, whose own id is the last of `path`.
pub async fn insert(
    transaction: &mut PgConnection,
    author: Member,
    subject: Uuid,
    path: &[Uuid],
    text: &str,
    now: Timestamp,
) -> Result<()> {
    query!(
        "INSERT INTO alerts.comments VALUES (($1::uuid[])[cardinality($1)], $2, $3, $1, $4, $5, $6)",
        path,
        author.workspace.0,
        subject,
        author.user as _,
        text,
        now
    )
    .execute(transaction)
    .await
    .map(drop)
}

/// Replaces a comment's text. `None` deletes the comment.
pub async fn set_text(
    pool: &PgPool,
    id: CommentId,
    text: Option<&str>,
    now: Timestamp,
) -> Result<()> {
    query!(
        "UPDATE alerts.comments SET text = $2, edited_at = $3 WHERE id = $1 AND text IS NOT NULL",
        id.0,
        text,
        now
    )
    .execute(pool)
    .await
    .map(drop)
}

pub async fn find(pool: &PgPool, workspace: WorkspaceId, id: CommentId) -> Result<Option<Comment>> {
    Ok(list(pool, workspace, Some(id), None, None, 1).await?.pop())
}

/// Lists the comment with this `id`, or those on this `subject`, each reply after its parent.
pub async fn list(
    pool: &PgPool,
    workspace: WorkspaceId,
    id: Option<CommentId>,
    subject: Option<Uuid>,
    after: Option<Uuid>,
    rows: i64,
) -> Result<Vec<Comment>> {
    query_as!(
        Comment,
        r#"SELECT c.id, subject_id, path, path[cardinality(path) - 1] AS "parent_id: _", cardinality(path) AS "depth!",
                  CASE WHEN NOT hidden AND (u.id IS NULL OR name IS NOT NULL) THEN author_id END AS "author_id: _",
                  CASE WHEN NOT hidden THEN name END AS author_name, CASE WHEN NOT hidden THEN text END AS text,
                  hidden AS "hidden!", created_at, edited_at
           FROM alerts.comments c LEFT JOIN alerts.users u ON u.id = author_id,
                LATERAL (SELECT text IS NULL OR blocked IS TRUE AS hidden) h
           WHERE workspace_id = $1 AND (c.id = $2 OR subject_id = $3)
             AND ($4::uuid IS NULL OR path > (SELECT path FROM alerts.comments WHERE id = $4))
           ORDER BY path LIMIT $5"#,
        workspace.0,
        id as _,
        subject,
        after,
        rows
    )
    .fetch_all(pool)
    .await
}
