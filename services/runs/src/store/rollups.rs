//! Queries on the daily rollups, which the table `runs.digests` holds.

use contracts::{GroupKey, Timestamp};
use sqlx::{PgConnection, PgPool, Result, query, query_as, query_scalar};

use crate::model::TimeRange;
use crate::store::batch_index::SHORT_STEP_SECONDS;
use crate::store::groups::LockedGroup;

pub struct StoredRollup {
    pub starts_at: Timestamp,
    pub ends_at: Timestamp,
    pub day: Vec<u8>,
    /// Empty unless it was asked for.
    pub hours: Vec<u8>,
}

/// The rollups that are up to date, oldest first.
pub async fn read(
    pool: &PgPool,
    group: GroupKey,
    range: &TimeRange,
    with_hours: bool,
) -> Result<Vec<StoredRollup>> {
    query_as!(
        StoredRollup,
        r#"SELECT starts_at, ends_at, day, CASE WHEN $4 THEN hours ELSE '' END AS "hours!"
           FROM runs.digests JOIN runs.groups ON key = group_key
           WHERE group_key = $1 AND starts_at >= $2 AND starts_at < $3 AND ends_at <= changed_from ORDER BY starts_at"#,
        group,
        range.start,
        range.end,
        with_hours
    )
    .fetch_all(pool)
    .await
}

/// Marks each group's rollups as out of date from its time on. That includes what a meter's step
/// covers before it, and the last runs before it, which are within eight blocks. The groups must be
/// locked.
pub async fn invalidate(
    transaction: &mut PgConnection,
    changes: &[(&LockedGroup, Timestamp)],
) -> Result<()> {
    let with_rollups = changes.iter().filter(|(group, _)| group.has_rollups);
    let (groups, times): (Vec<_>, Vec<_>) =
        with_rollups.map(|(group, from)| (group.key, *from)).unzip();
    if groups.is_empty() {
        return Ok(());
    }
    query!(
        "UPDATE runs.groups SET changed_from = reach FROM (
             SELECT changed, least(run_at - $3::int * interval '1 s',
                 (SELECT min(starts_at) FROM (SELECT starts_at FROM runs.blocks
                      WHERE group_key = changed AND starts_at < run_at ORDER BY starts_at DESC LIMIT 8) AS before),
                 (SELECT min(since) FROM runs.meter_gaps WHERE group_key = changed AND at >= run_at)) AS reach
             FROM unnest($1::int4[], $2::timestamptz[]) AS runs (changed, run_at)) AS changes
         WHERE key = changed AND changed_from > reach",
        &groups,
        &times as &[Timestamp],
        SHORT_STEP_SECONDS
    )
    .execute(transaction)
    .await
    .map(drop)
}

/// Deletes the rollups that are out of date, and returns the round number that [`save`] checks.
pub async fn begin_round(pool: &PgPool, group: GroupKey) -> Result<i64> {
    let mut transaction = pool.begin().await?;
    let lock =
        query_scalar!("SELECT changed_from FROM runs.groups WHERE key = $1 FOR UPDATE", group);
    let changed_from = lock.fetch_one(&mut *transaction).await?;
    let round = query_scalar!(
        "WITH outdated AS (DELETE FROM runs.digests WHERE group_key = $1 AND ends_at > $2)
         UPDATE runs.groups SET changed_from = $3, digest_round = digest_round + 1 WHERE key = $1 RETURNING digest_round",
        group,
        changed_from,
        Timestamp::FAR_FUTURE
    );
    let round = round.fetch_one(&mut *transaction).await?;
    transaction.commit().await.map(|()| round)
}

/// Saves the rollups, unless a later round or a removal has raised the round number.
pub async fn save(
    pool: &PgPool,
    group: GroupKey,
    round: i64,
    rollups: Vec<StoredRollup>,
) -> Result<()> {
    let (starts, ends, days, hours): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        rollups.into_iter().map(|row| (row.starts_at, row.ends_at, row.day, row.hours)).collect();
    query!(
        "WITH open AS (UPDATE runs.groups SET digest_round = $2 WHERE key = $1 AND digest_round = $2 RETURNING key)
         INSERT INTO runs.digests SELECT * FROM open, unnest($3::timestamptz[], $4::timestamptz[], $5::bytea[], $6::bytea[])
         ON CONFLICT (group_key, starts_at) DO UPDATE SET ends_at = excluded.ends_at, day = excluded.day, hours = excluded.hours",
        group,
        round,
        &starts as &[Timestamp],
        &ends as &[Timestamp],
        &days,
        &hours
    )
    .execute(pool)
    .await
    .map(drop)
}

/// Deletes the rollups of removed runs, since a rollup shows single runs.
pub async fn remove(
    transaction: &mut PgConnection,
    group: GroupKey,
    removed: TimeRange,
) -> Result<()> {
    query!(
        "WITH gone AS (DELETE FROM runs.digests WHERE group_key = $1 AND ends_at > $2 AND starts_at < $3)
         UPDATE runs.groups SET digest_round = digest_round + 1 WHERE key = $1",
        group,
        removed.start,
        removed.end
    )
    .execute(transaction)
    .await
    .map(drop)
}
