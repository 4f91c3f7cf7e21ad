//! Turns a group's older plain blocks into segments, in the background. Each step is one transaction.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use contracts::{GroupKey, Timestamp};
use errors::is_outage;
use parking_lot::Mutex;
use platform::{NextDue, Runtime, Worker};
use sqlx::{AssertSqlSafe, PgPool};

use crate::cut::MAX_SEGMENT_BYTES;
use crate::{Block, Changes, Table, Window};

/// A group is sealed while it has this many plain blocks.
const DUE_BLOCKS: i64 = 128;
/// The newest of them stay plain, since late entries mostly belong there.
const KEPT_BLOCKS: i64 = 32;
const POLL: Duration = Duration::from_secs(60);
/// Sealing takes so many steps in a row after an upgrade, and its progress is then logged.
const STEPS_BETWEEN_REPORTS: usize = 2000;
/// The rows that may be sealed. The table has an index of them.
const PLAIN: &str = "entries IS NULL AND starts_at > 'epoch'";

struct Sealer {
    table: Table,
    pool: PgPool,
    /// The group that is being sealed. The groups take their turns in the order of their keys.
    group: Mutex<Option<GroupKey>>,
    /// The steps since nothing was due.
    steps: AtomicUsize,
}

impl Table {
    /// Seals until the process stops. A notification with the table's name starts it at once.
    pub fn start_sealing(self, runtime: &Runtime) {
        let sealer = Sealer {
            table: self,
            pool: runtime.database.clone(),
            group: Mutex::default(),
            steps: AtomicUsize::new(0),
        };
        let worker = Worker::new("sealing", &[&self.to_string()], POLL);
        worker.start(runtime, Arc::new(sealer), Sealer::take_step);
    }
}

impl Sealer {
    async fn take_step(self: Arc<Self>) -> anyhow::Result<NextDue> {
        let current = *self.group.lock();
        if let Some(group) = current {
            match self.seal_oldest(group).await {
                Ok(true) => {
                    if (self.steps.fetch_add(1, Relaxed) + 1).is_multiple_of(STEPS_BETWEEN_REPORTS)
                    {
                        self.report_progress().await?;
                    }
                    return Ok(Some(Timestamp::EPOCH));
                }
                Ok(false) => {}
                Err(error) if is_outage(&error) => return Err(error),
                Err(error) => {
                    let error = format!("{error:#}");
                    tracing::warn!(table = %self.table, group, error, "blocks cannot be sealed, and stay as they are");
                }
            }
        }
        let next = self.next_due_group(current.unwrap_or(GroupKey::MIN)).await?;
        *self.group.lock() = next;
        if next.is_none() && self.steps.swap(0, Relaxed) >= STEPS_BETWEEN_REPORTS {
            tracing::info!(table = %self.table, "the history is compressed");
        }
        Ok(next.map(|_| Timestamp::EPOCH))
    }

    async fn report_progress(&self) -> sqlx::Result<()> {
        let sql = format!("SELECT count(*) FROM {} WHERE {PLAIN}", self.table);
        let plain_blocks: i64 =
            sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&self.pool).await?;
        tracing::info!(table = %self.table, plain_blocks, "compressing the history");
        Ok(())
    }

    async fn next_due_group(&self, after: GroupKey) -> sqlx::Result<Option<GroupKey>> {
        let sql = format!(
            "SELECT group_key FROM {} WHERE {PLAIN} AND group_key > $1
             GROUP BY group_key HAVING count(*) >= $2 ORDER BY group_key LIMIT 1",
            self.table
        );
        let query = sqlx::query_scalar(AssertSqlSafe(sql)).bind(after).bind(DUE_BLOCKS);
        query.fetch_optional(&self.pool).await
    }

    /// Seals the group's oldest plain blocks, up to its next segment. False if it is not due.
    async fn seal_oldest(&self, group: GroupKey) -> anyhow::Result<bool> {
        let table = self.table;
        let mut transaction = self.pool.begin().await?;
        if table.lock(&mut transaction, &[group]).await? == 0 {
            return Ok(false);
        }
        let sql = format!(
            "WITH plain AS (SELECT starts_at FROM {table} WHERE {PLAIN} AND group_key = $1 ORDER BY starts_at LIMIT $2)
             SELECT starts_at, CASE WHEN entries IS NULL AND sum(length(data)) OVER blocks - length(data) < $4 THEN data END
             FROM {table} WHERE group_key = $1 AND starts_at >= (SELECT min(starts_at) FROM plain HAVING count(*) = $2)
             WINDOW blocks AS (ORDER BY starts_at ROWS UNBOUNDED PRECEDING) ORDER BY starts_at LIMIT $3"
        );
        let rows: Vec<(Timestamp, Option<Vec<u8>>)> = sqlx::query_as(AssertSqlSafe(sql))
            .bind(group)
            .bind(DUE_BLOCKS)
            .bind(DUE_BLOCKS - KEPT_BLOCKS)
            .bind(MAX_SEGMENT_BYTES as i64 * 3 / 4)
            .fetch_all(&mut *transaction)
            .await?;
        let blocks =
            rows.into_iter().map_while(|(starts_at, data)| Some(Block::new(starts_at, data?)));
        let window = Window { table, group, blocks: blocks.collect(), end: None };
        if window.blocks.is_empty() {
            return Ok(false);
        }
        let mut changes = Changes::default();
        (table.seal)(&window, &mut changes)?;
        table.write(&mut transaction, changes).await?;
        transaction.commit().await?;
        Ok(true)
    }
}
