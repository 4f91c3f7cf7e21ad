//! Queries on the ranges whose runs were removed.

use contracts::GroupKey;
use sqlx::{PgConnection, Result, query};

use crate::model::Removal;

pub async fn insert(transaction: &mut PgConnection, removal: &Removal) -> Result<()> {
    query!(
        "WITH removal AS (INSERT INTO runs.removals VALUES ($1, $2, $3, $4))
         UPDATE runs.groups SET last_removal = greatest(last_removal, $2) WHERE key = $1",
        removal.group,
        removal.revision,
        removal.range.start,
        removal.range.end
    )
    .execute(transaction)
    .await
    .map(drop)
}

pub async fn later_than(
    transaction: &mut PgConnection,
    group: GroupKey,
    revision: i64,
) -> Result<Vec<Removal>> {
    query!("SELECT revision, starts_at, ends_at FROM runs.removals WHERE group_key = $1 AND revision > $2", group, revision)
        .map(|row| Removal { group, revision: row.revision, range: row.starts_at..row.ends_at })
        .fetch_all(transaction)
        .await
}
