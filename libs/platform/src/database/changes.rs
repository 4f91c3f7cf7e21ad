//! Numbers a service's changes, so that a replica can ask for those after the last that it has.

use sqlx::{AssertSqlSafe, PgConnection, PgPool, PgTransaction, Result};

/// The counter in the table `changes` of one service's schema. Each row that replicas follow has the
/// number of its last change.
#[derive(Clone, Copy)]
pub struct ChangeCounter(pub &'static str);

/// A transaction that has a change's number. Other changes wait until it ends, so they commit in order.
pub struct Change {
    pub transaction: PgTransaction<'static>,
    pub number: i64,
}

impl ChangeCounter {
    pub async fn begin(self, pool: &PgPool) -> Result<Change> {
        let mut transaction = pool.begin().await?;
        Ok(Change { number: self.next(&mut transaction).await?, transaction })
    }

    /// Like [`Self::begin`], in a transaction that has taken all its other locks.
    pub async fn next(self, transaction: &mut PgConnection) -> Result<i64> {
        let sql = format!("UPDATE {}.changes SET latest = latest + 1 RETURNING latest", self.0);
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(transaction).await
    }

    pub async fn latest(self, pool: &PgPool) -> Result<i64> {
        let sql = format!("SELECT latest FROM {}.changes", self.0);
        sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(pool).await
    }

    /// The page of the feed that follows `after`. `read` gets the last change number to include.
    pub async fn page<Items: Default, Read: Future<Output = anyhow::Result<Items>>>(
        self,
        pool: &PgPool,
        after: i64,
        max_changes: i64,
        read: impl FnOnce(i64) -> Read,
    ) -> anyhow::Result<contracts::Changes<Items>> {
        let latest = self.latest(pool).await?;
        let version = latest.min(after.saturating_add(max_changes));
        // The last page has no end, or it would lack a row that has just been changed again.
        let until = if version == latest { i64::MAX } else { version };
        let items = if version > after { read(until).await? } else { Items::default() };
        Ok(contracts::Changes { version, latest, items })
    }
}
