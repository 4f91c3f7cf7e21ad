use std::collections::BTreeMap;
use std::ops::Range;

use contracts::{GroupKey, Timestamp};
use sqlx::{PgConnection, Result, query, query_scalar};
use thermo::Input;

use crate::stored::StoredRun;

const HOUR: i64 = 3_600_000_000;

pub type Charge = Vec<(Input, f64)>;

/// What some runs say of batches, gathered for one statement each.
#[derive(Default)]
pub struct Mentions {
    hours: BTreeMap<(GroupKey, String, Timestamp), Timestamp>,
    notes: BTreeMap<(GroupKey, String, Timestamp), (i64, Charge)>,
}

impl Mentions {
    /// Call it in time order, with one run for each time.
    pub fn add(&mut self, group: GroupKey, run: &StoredRun) -> anyhow::Result<()> {
        let entries = run.open()?.entries;
        if let Some(batch) = entries.batch {
            self.hours.entry((group, batch, Timestamp(run.at.0 / HOUR * HOUR))).or_insert(run.at);
        }
        for note in entries.notes {
            self.notes
                .entry((group, note.batch, run.at))
                .or_insert((run.revision, Vec::new()))
                .1
                .extend(note.charge);
        }
        Ok(())
    }

    pub async fn save(self, transaction: &mut PgConnection) -> anyhow::Result<()> {
        if !self.hours.is_empty() {
            let (groups, batches, hours, times): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = self
                .hours
                .into_iter()
                .map(|((group, batch, hour), at)| (group, batch, hour, at))
                .collect();
            query!(
                "INSERT INTO runs.batch_hours AS old
                 SELECT * FROM unnest($1::int4[], $2::text[], $3::timestamptz[], $4::timestamptz[])
                 ON CONFLICT (group_key, batch, hour) DO UPDATE SET first_at = excluded.first_at
                 WHERE excluded.first_at < old.first_at",
                &groups,
                &batches,
                &hours as &[Timestamp],
                &times as &[Timestamp]
            )
            .execute(&mut *transaction)
            .await?;
        }
        if !self.notes.is_empty() {
            let pack = |((group, batch, at), (revision, charge))| {
                postcard::to_stdvec(&charge).map(|charge| (group, batch, at, revision, charge))
            };
            let (groups, batches, times, revisions, charges): (
                Vec<_>,
                Vec<_>,
                Vec<_>,
                Vec<_>,
                Vec<_>,
            ) = self.notes.into_iter().map(pack).collect::<postcard::Result<_>>()?;
            query!(
                "INSERT INTO runs.batch_notes AS old
                 SELECT * FROM unnest($1::int4[], $2::text[], $3::timestamptz[], $4::int8[], $5::bytea[])
                 ON CONFLICT (group_key, batch, at) DO UPDATE SET revision = excluded.revision, charge = excluded.charge
                 WHERE excluded.revision > old.revision",
                &groups,
                &batches,
                &times as &[Timestamp],
                &revisions,
                &charges
            )
            .execute(transaction)
            .await?;
        }
        Ok(())
    }
}

pub async fn has_any(connection: &mut PgConnection, group: GroupKey) -> Result<bool> {
    query_scalar!(
        r#"SELECT EXISTS (SELECT FROM runs.batch_hours WHERE group_key = $1) AS "any!""#,
        group
    )
    .fetch_one(connection)
    .await
}

/// A few times before and after `span` at which a batch of that name may have been in the kiln.
pub async fn seen_outside(
    connection: &mut PgConnection,
    group: GroupKey,
    batch: &str,
    span: &Range<Timestamp>,
) -> Result<Vec<Timestamp>> {
    query_scalar!(
        r#"SELECT first_at AS "at!" FROM (
               (SELECT first_at FROM runs.batch_hours WHERE group_key = $1 AND batch = $2 AND first_at < $3 ORDER BY hour DESC LIMIT 4)
               UNION ALL
               (SELECT first_at FROM runs.batch_hours WHERE group_key = $1 AND batch = $2 AND first_at >= $4 ORDER BY hour LIMIT 4)) AS near"#,
        group,
        batch,
        span.start,
        span.end
    )
    .fetch_all(connection)
    .await
}

/// Oldest first.
pub async fn notes(
    connection: &mut PgConnection,
    group: GroupKey,
    batch: &str,
    span: &Range<Timestamp>,
) -> anyhow::Result<Vec<Charge>> {
    let charges = query_scalar!(
        "SELECT charge FROM runs.batch_notes WHERE group_key = $1 AND batch = $2 AND at >= $3 AND at < $4 ORDER BY at",
        group,
        batch,
        span.start,
        span.end
    );
    charges
        .fetch_all(connection)
        .await?
        .iter()
        .map(|charge| Ok(postcard::from_bytes(charge)?))
        .collect()
}

/// A note stays for as long as its batch does.
pub async fn remove_before(
    transaction: &mut PgConnection,
    group: GroupKey,
    at: Timestamp,
) -> Result<()> {
    query!(
        "WITH hours AS (DELETE FROM runs.batch_hours WHERE group_key = $1 AND hour <= $2::timestamptz - interval '1 hour')
         DELETE FROM runs.batch_notes note WHERE group_key = $1 AND at < $2 AND NOT EXISTS (
             SELECT FROM runs.batch_hours WHERE group_key = $1 AND batch = note.batch AND hour > $2::timestamptz - interval '1 hour')",
        group,
        at
    )
    .execute(transaction)
    .await
    .map(drop)
}
