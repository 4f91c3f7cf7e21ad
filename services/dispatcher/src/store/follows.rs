//! The table `follows`: the datasets and groups that each user follows.

use contracts::{UserId, WorkspaceId};
use serde::Serialize;
use sqlx::{PgPool, Result, query, query_as, query_scalar};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Serialize, ToSchema)]
pub struct Follow {
    /// The id of the dataset or the group.
    pub id: Uuid,
    /// `dataset` or `group`.
    pub kind: String,
}

pub async fn insert(
    pool: &PgPool,
    workspace: WorkspaceId,
    user: UserId,
    follow: &Follow,
) -> Result<()> {
    query!(
        "INSERT INTO dispatcher.follows VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        follow.id,
        user.0,
        workspace.0,
        follow.kind
    )
    .execute(pool)
    .await
    .map(drop)
}

pub async fn delete(pool: &PgPool, user: UserId, subject: Uuid) -> Result<bool> {
    let delete = query!(
        "DELETE FROM dispatcher.follows WHERE user_id = $1 AND subject_id = $2",
        user.0,
        subject
    );
    Ok(delete.execute(pool).await?.rows_affected() == 1)
}

pub async fn list(pool: &PgPool, user: UserId, after: Uuid, rows: i64) -> Result<Vec<Follow>> {
    query_as!(
        Follow,
        "SELECT subject_id AS id, kind FROM dispatcher.follows WHERE user_id = $1 AND subject_id > $2 ORDER BY subject_id LIMIT $3",
        user.0,
        after,
        rows
    )
    .fetch_all(pool)
    .await
}

pub async fn followers(pool: &PgPool, subject: Option<Uuid>) -> Result<Vec<UserId>> {
    query_scalar!(
        r#"SELECT user_id AS "id: UserId" FROM dispatcher.follows WHERE subject_id = $1"#,
        subject
    )
    .fetch_all(pool)
    .await
}
