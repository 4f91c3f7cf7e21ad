//! Queries on the rollups of days and months, which the table `runs.digests` holds.

use contracts::{GroupKey, Timestamp};
use sqlx::{PgConnection, PgPool, Result, query, query_scalar};

use crate::aggregate::Rollup;
use crate::model::TimeRange;
use crate::store::groups::LockedGroup;

/// Raise it when a rollup's layout or meaning changes: the old ones are then made again.
const FORMAT: u8 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Day,
    Month,
}

/// What is read of a day beside its own totals and trend.
#[derive(Clone, Copy, PartialEq)]
pub enum Hours {
    None,
    Totals,
    Trend,
}

/// The rollups that start in a range and are up to date, oldest first.
pub async fn read(
    pool: &PgPool,
    group: GroupKey,
    period: Period,
    range: &TimeRange,
    hours: Hours,
) -> Result<Vec<Rollup>> {
    let rows = query!(
        r#"SELECT starts_at, ends_at, depends_until, day,
                  CASE WHEN $5 THEN hour_totals ELSE '' END AS "hour_totals!", CASE WHEN $6 THEN hours ELSE '' END AS "hour_points!"
           FROM runs.digests JOIN runs.groups ON key = group_key
           WHERE group_key = $1 AND is_month = $2 AND starts_at >= $3 AND starts_at < $4 AND depends_until <= changed_from
           ORDER BY starts_at"#,
        group,
        period == Period::Month,
        range.start,
        range.end,
        hours == Hours::Totals,
        hours == Hours::Trend
    );
    let mut rollups = Vec::new();
    for row in rows.fetch_all(pool).await? {
        if let Some(Ok((bucket, point))) = row.day.strip_prefix(&[FORMAT]).map(postcard::from_bytes)
        {
            rollups.push(Rollup {
                span: row.starts_at..row.ends_at,
                depends_until: Some(row.depends_until),
                bucket,
                point,
                // Both are empty unless they are stored, and were asked for.
                hour_buckets: postcard::from_bytes(&row.hour_totals).ok(),
                hour_points: postcard::from_bytes(&row.hour_points).ok(),
            });
        }
        tokio::task::consume_budget().await;
    }
    Ok(rollups)
}

/// Records that each group has changed from its time on. A meter's long step and a note on a batch
/// change what lies before them too. The groups must be locked.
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
             SELECT changed, least(run_at,
                 (SELECT min(since) FROM runs.meter_gaps WHERE group_key = changed AND at >= run_at),
                 (SELECT min((SELECT min(hour) FROM runs.batch_hours WHERE group_key = changed AND batch = note.batch))
                  FROM runs.batch_notes note WHERE group_key = changed AND at >= run_at)) AS reach
             FROM unnest($1::int4[], $2::timestamptz[]) AS runs (changed, run_at)) AS changes
         WHERE key = changed AND changed_from > reach",
        &groups,
        &times as &[Timestamp]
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
        "WITH outdated AS (DELETE FROM runs.digests WHERE group_key = $1 AND depends_until > $2)
         UPDATE runs.groups SET changed_from = $3, digest_round = digest_round + 1 WHERE key = $1 RETURNING digest_round",
        group,
        changed_from,
        Timestamp::FAR_FUTURE
    );
    let round = round.fetch_one(&mut *transaction).await?;
    transaction.commit().await.map(|()| round)
}

/// The present round number, for rollups that are made of others which are read after it.
pub async fn round(pool: &PgPool, group: GroupKey) -> Result<i64> {
    query_scalar!("SELECT digest_round FROM runs.groups WHERE key = $1", group)
        .fetch_one(pool)
        .await
}

/// Saves the rollups that can be stored, unless a later round or a removal has raised the round number.
pub async fn save(
    pool: &PgPool,
    group: GroupKey,
    round: i64,
    period: Period,
    rollups: &[Rollup],
) -> anyhow::Result<()> {
    let row = |rollup: &Rollup, depends_until: Timestamp| {
        postcard::Result::Ok((
            rollup.span.start,
            rollup.span.end,
            depends_until,
            postcard::to_stdvec(&(FORMAT, &rollup.bucket, &rollup.point))?,
            rollup.hour_buckets.as_ref().map_or(Ok(Vec::new()), postcard::to_stdvec)?,
            rollup.hour_points.as_ref().map_or(Ok(Vec::new()), postcard::to_stdvec)?,
        ))
    };
    let rows = rollups.iter().filter_map(|rollup| Some(row(rollup, rollup.depends_until?)));
    let (starts, ends, depends, days, totals, points): (
        Vec<_>,
        Vec<_>,
        Vec<_>,
        Vec<_>,
        Vec<_>,
        Vec<_>,
    ) = rows.collect::<postcard::Result<_>>()?;
    // The statement writes the group's row, which would make a step of retention start again.
    if starts.is_empty() {
        return Ok(());
    }
    query!(
        "WITH open AS (UPDATE runs.groups SET digest_round = $2 WHERE key = $1 AND digest_round = $2 RETURNING key, $3::boolean)
         INSERT INTO runs.digests (group_key, is_month, starts_at, ends_at, depends_until, day, hour_totals, hours)
         SELECT * FROM open, unnest($4::timestamptz[], $5::timestamptz[], $6::timestamptz[], $7::bytea[], $8::bytea[], $9::bytea[])
         ON CONFLICT (group_key, is_month, starts_at) DO UPDATE SET ends_at = excluded.ends_at, depends_until = excluded.depends_until,
             day = excluded.day, hour_totals = excluded.hour_totals, hours = excluded.hours",
        group,
        round,
        period == Period::Month,
        &starts as &[Timestamp],
        &ends as &[Timestamp],
        &depends as &[Timestamp],
        &days,
        &totals,
        &points
    )
    .execute(pool)
    .await?;
    Ok(())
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
