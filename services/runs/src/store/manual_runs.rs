//! Queries on the runs that were computed through the API.

use contracts::{RunId, Timestamp, WorkspaceId};
use domain::Run;
use sqlx::types::Json;
use sqlx::{PgPool, Result, query, query_scalar};

use crate::model::{Filter, Position};

pub async fn insert(pool: &PgPool, workspace: WorkspaceId, run: &Run) -> anyhow::Result<()> {
    query!(
        "INSERT INTO runs.manual_runs VALUES ($1, $2, $3, $4, $5::text::json)",
        run.id.0,
        workspace.0,
        run.dataset_id.0,
        run.timestamp,
        serde_json::to_string(run)?
    )
    .execute(pool)
    .await?;
    Ok(())
}

pub async fn get(pool: &PgPool, workspace: WorkspaceId, id: RunId) -> Result<Option<Run>> {
    let run = query_scalar!(
        r#"SELECT run AS "run: Json<Run>" FROM runs.manual_runs WHERE workspace_id = $1 AND id = $2"#,
        workspace.0,
        id.0
    );
    Ok(run.fetch_optional(pool).await?.map(|run| run.0))
}

pub async fn list(pool: &PgPool, filter: &Filter, after: Position, rows: i64) -> Result<Vec<Run>> {
    let runs = query_scalar!(
        r#"SELECT run AS "run: Json<Run>" FROM runs.manual_runs
           WHERE workspace_id = $1 AND dataset_id = coalesce($2, dataset_id) AND (at, id) > ($3, $4) AND at < $5
           ORDER BY at, id LIMIT $6"#,
        filter.workspace.0,
        filter.dataset.map(|id| id.0),
        after.at,
        after.id.0,
        filter.range.end,
        rows
    );
    Ok(runs.fetch_all(pool).await?.into_iter().map(|run| run.0).collect())
}

pub async fn remove_before(pool: &PgPool, workspace: WorkspaceId, before: Timestamp) -> Result<()> {
    query!("DELETE FROM runs.manual_runs WHERE workspace_id = $1 AND at < $2", workspace.0, before)
        .execute(pool)
        .await
        .map(drop)
}

pub async fn count_before(pool: &PgPool, workspace: WorkspaceId, before: Timestamp) -> Result<i64> {
    query_scalar!(
        r#"SELECT count(*) AS "count!" FROM runs.manual_runs WHERE workspace_id = $1 AND at < $2"#,
        workspace.0,
        before
    )
    .fetch_one(pool)
    .await
}
