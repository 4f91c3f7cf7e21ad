//! A process's claim on jobs, in the table `leases` of the service's schema.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use contracts::Timestamp;
use errors::is_outage;
use sqlx::{AssertSqlSafe, PgExecutor};
use uuid::Uuid;

use crate::{Clock, RetryPolicy, Runtime};

/// How long a lease lasts unless it is renewed. A dead process's jobs are taken over after this.
pub(super) const LEASE_SECONDS: i32 = 15;

pub struct Lease {
    pub ids: Vec<Uuid>,
    /// How often in a row these jobs have failed. Outages do not count.
    pub failures: u32,
    /// Tells this lease from a later one on the same jobs.
    token: Uuid,
    schema: &'static str,
    clock: Clock,
    skips_release: AtomicBool,
}

impl Lease {
    /// Leases the first `limit` of `due` that are free, and returns a lease for every `jobs_per_lease`.
    pub(super) async fn take(
        runtime: &Runtime,
        schema: &'static str,
        due: &[Uuid],
        limit: usize,
        jobs_per_lease: usize,
    ) -> sqlx::Result<Vec<Self>> {
        // The rows are inserted in the order of their ids, so that two processes cannot deadlock.
        let sql = format!(
            "WITH free AS (
                 SELECT * FROM unnest($1) WITH ORDINALITY AS due (id, place)
                 WHERE NOT EXISTS (SELECT FROM {schema}.leases WHERE id = due.id AND ends_at > $4)
                 ORDER BY place LIMIT $2),
             taken AS (
                 INSERT INTO {schema}.leases AS old (id, token, ends_at) SELECT id, $3, $5 FROM free ORDER BY id
                 ON CONFLICT (id) DO UPDATE SET token = $3, ends_at = $5 WHERE old.ends_at <= $4
                 RETURNING id, failures)
             SELECT id, failures FROM taken JOIN free USING (id) ORDER BY place"
        );
        let token: Uuid = runtime.clock.new_id();
        let now = runtime.clock.now();
        let taken: Vec<(Uuid, i32)> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(due)
            .bind(i64::try_from(limit).unwrap_or(i64::MAX))
            .bind(token)
            .bind(now)
            .bind(now.plus_seconds(LEASE_SECONDS))
            .fetch_all(&runtime.database)
            .await?;
        let lease = |jobs: &[(Uuid, i32)]| Self {
            ids: jobs.iter().map(|(id, _)| *id).collect(),
            failures: jobs.iter().map(|(_, count)| count.unsigned_abs()).max().unwrap_or(0),
            token,
            schema,
            clock: runtime.clock.clone(),
            skips_release: AtomicBool::new(false),
        };
        Ok(taken.chunks(jobs_per_lease).map(lease).collect())
    }

    /// The job, for a kind that has one in each lease.
    pub fn id<Id: From<Uuid>>(&self) -> Id {
        self.ids[0].into()
    }

    /// Makes the lease last its whole length from now. Returns false if another process has the jobs.
    pub async fn renew(&self, database: impl PgExecutor<'_>) -> sqlx::Result<bool> {
        self.extend(database, self.clock.now().plus_seconds(LEASE_SECONDS)).await
    }

    /// Like [`Self::renew`], up to a given time.
    pub async fn extend(
        &self,
        database: impl PgExecutor<'_>,
        until: Timestamp,
    ) -> sqlx::Result<bool> {
        let sql = format!(
            "UPDATE {}.leases SET ends_at = greatest(ends_at, $3) WHERE id = ANY($1) AND token = $2",
            self.schema
        );
        let update = sqlx::query(AssertSqlSafe(sql)).bind(&self.ids).bind(self.token).bind(until);
        Ok(update.execute(database).await?.rows_affected() > 0)
    }

    /// Ends the lease. Returns false if another process has the jobs.
    pub async fn release(&self, database: impl PgExecutor<'_>) -> sqlx::Result<bool> {
        let sql = format!("DELETE FROM {}.leases WHERE id = ANY($1) AND token = $2", self.schema);
        let delete = sqlx::query(AssertSqlSafe(sql)).bind(&self.ids).bind(self.token);
        Ok(delete.execute(database).await?.rows_affected() > 0)
    }

    /// Tells the queue not to release the lease when the run succeeds.
    pub fn skip_release(&self) {
        self.skips_release.store(true, Relaxed);
    }

    /// Releases the lease after a success. After an error, it lasts until the retry is due.
    pub(super) async fn finish(
        &self,
        database: impl PgExecutor<'_>,
        error: Option<&anyhow::Error>,
    ) -> anyhow::Result<()> {
        let Some(error) = error else {
            if !self.skips_release.load(Relaxed) {
                self.release(database).await?;
            }
            return Ok(());
        };
        let failures = self.failures + u32::from(!is_outage(error));
        let sql = format!(
            "UPDATE {}.leases SET token = NULL, ends_at = $3, failures = $4 WHERE id = ANY($1) AND token = $2",
            self.schema
        );
        sqlx::query(AssertSqlSafe(sql))
            .bind(&self.ids)
            .bind(self.token)
            .bind(self.clock.now().plus(RetryPolicy::after(error).wait_after(failures)))
            .bind(i32::try_from(failures)?)
            .execute(database)
            .await?;
        Ok(())
    }
}
