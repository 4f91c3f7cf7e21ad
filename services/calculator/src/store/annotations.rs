//! The SQL for annotations.

use std::ops::Range;

use contracts::{Annotation, AnnotationId, Exclusion, GroupKey, GroupRef, Timestamp, WorkspaceId};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool, Result, query};
use thermo::{Input, InputSet};
use uuid::Uuid;

use crate::inputs::Exclusions;

pub async fn insert(
    transaction: &mut PgConnection,
    group: GroupRef,
    annotation: &Annotation,
) -> Result<()> {
    query!(
        "INSERT INTO calculator.annotations VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
        annotation.id.0,
        group.owner_id.0,
        group.key,
        group.id.0,
        annotation.from,
        annotation.to,
        annotation.text,
        annotation.exclude.as_ref().map(Json) as _,
        annotation.exclude_from_baselines,
        annotation.created_at
    )
    .execute(transaction)
    .await
    .map(drop)
}

/// Lists the annotations that overlap the range.
pub async fn list(
    pool: &PgPool,
    group: GroupKey,
    range: Range<Timestamp>,
    after: Uuid,
    rows: i64,
) -> Result<Vec<Annotation>> {
    query!(
        r#"SELECT id, group_id, starts_at, ends_at, text, exclude AS "exclude: Json<Exclusion>", exclude_from_baselines, created_at
           FROM calculator.annotations WHERE group_key = $1 AND ends_at > $2 AND starts_at < $3 AND id > $4 ORDER BY id LIMIT $5"#,
        group,
        range.start,
        range.end,
        after,
        rows
    )
    .map(|row| Annotation {
        id: row.id.into(),
        group_id: row.group_id.into(),
        from: row.starts_at,
        to: row.ends_at,
        text: row.text,
        exclude: row.exclude.map(|exclude| exclude.0),
        exclude_from_baselines: row.exclude_from_baselines,
        created_at: row.created_at,
    })
    .fetch_all(pool)
    .await
}

pub async fn exclusions(
    connection: &mut PgConnection,
    group: GroupKey,
    range: Range<Timestamp>,
) -> Result<Exclusions> {
    let inputs = |exclusion| match exclusion {
        Exclusion::All(_) => InputSet::from_iter(Input::ALL.iter().copied()),
        Exclusion::Inputs(names) => {
            names.iter().filter_map(|name| Input::named(name).ok()).collect()
        }
    };
    query!(
        r#"SELECT starts_at, ends_at, exclude AS "exclude!: Json<Exclusion>" FROM calculator.annotations
           WHERE group_key = $1 AND ends_at > $2 AND starts_at < $3 AND exclude IS NOT NULL"#,
        group,
        range.start,
        range.end
    )
    .map(|row| (row.starts_at..row.ends_at, inputs(row.exclude.0)))
    .fetch_all(connection)
    .await
    .map(Exclusions)
}

/// Deletes an annotation. Returns its group, and its range if it excluded anything.
pub async fn delete(
    transaction: &mut PgConnection,
    workspace: WorkspaceId,
    id: AnnotationId,
) -> Result<Option<(GroupRef, Option<Range<Timestamp>>)>> {
    query!(
        r#"DELETE FROM calculator.annotations WHERE workspace_id = $1 AND id = $2
           RETURNING group_key, group_id, starts_at, ends_at, exclude IS NOT NULL AS "excludes!""#,
        workspace.0,
        id.0
    )
    .map(|row| {
        let group = GroupRef { key: row.group_key, id: row.group_id.into(), owner_id: workspace };
        (group, row.excludes.then_some(row.starts_at..row.ends_at))
    })
    .fetch_optional(transaction)
    .await
}
