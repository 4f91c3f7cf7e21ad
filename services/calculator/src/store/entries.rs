//! The SQL for values that were entered by hand.

use std::ops::Range;

use contracts::{EntryId, GroupKey, GroupRef, ManualEntry, Timestamp, WorkspaceId};
use indexmap::IndexMap;
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool, Result, query};
use uuid::Uuid;

type Values = IndexMap<String, serde_json::Value>;

pub async fn insert(
    transaction: &mut PgConnection,
    group: GroupRef,
    entry: &ManualEntry,
) -> anyhow::Result<()> {
    query!(
        "INSERT INTO calculator.entries VALUES ($1, $2, $3, $4, $5, $6::text::json, $7, $8)",
        entry.id.0,
        group.owner_id.0,
        group.key,
        group.id.0,
        entry.timestamp,
        serde_json::to_string(&entry.values)?,
        entry.reason,
        entry.created_at
    )
    .execute(transaction)
    .await?;
    Ok(())
}

/// Lists a range's entries in the order in which they were made.
pub async fn list(
    pool: &PgPool,
    group: GroupKey,
    range: Range<Timestamp>,
    after: Uuid,
    rows: i64,
) -> Result<Vec<ManualEntry>> {
    query!(
        r#"SELECT id, group_id, at, "values" AS "values: Json<Values>", reason, created_at FROM calculator.entries
           WHERE group_key = $1 AND at >= $2 AND at < $3 AND id > $4 ORDER BY id LIMIT $5"#,
        group,
        range.start,
        range.end,
        after,
        rows
    )
    .map(|row| ManualEntry {
        id: row.id.into(),
        group_id: row.group_id.into(),
        timestamp: row.at,
        values: row.values.0,
        reason: row.reason,
        created_at: row.created_at,
    })
    .fetch_all(pool)
    .await
}

/// Deletes an entry. Returns its group, its time and its values.
pub async fn delete(
    transaction: &mut PgConnection,
    workspace: WorkspaceId,
    id: EntryId,
) -> Result<Option<(GroupRef, Timestamp, Values)>> {
    query!(
        r#"DELETE FROM calculator.entries WHERE workspace_id = $1 AND id = $2
           RETURNING group_key, group_id, at, "values" AS "values: Json<Values>""#,
        workspace.0,
        id.0
    )
    .map(|row| {
        let group = GroupRef { key: row.group_key, id: row.group_id.into(), owner_id: workspace };
        (group, row.at, row.values.0)
    })
    .fetch_optional(transaction)
    .await
}
