//! Rate limits that all processes share: so many uses of a key until a time window ends.

use contracts::Timestamp;
use sqlx::{AssertSqlSafe, PgExecutor};

use crate::{Runtime, secrets};

/// The table `allowances` in one service's schema. Keys are stored hashed, as they name people.
#[derive(Clone, Copy)]
pub struct Quotas(&'static str);

impl Quotas {
    pub fn start(runtime: &Runtime, schema: &'static str) -> Self {
        runtime.expire("the expiry of quotas", move |pool, now| async move {
            let sql = format!("DELETE FROM {schema}.allowances WHERE ends_at <= $1");
            Ok(sqlx::query(AssertSqlSafe(sql)).bind(now).execute(&pool).await.map(drop)?)
        });
        Self(schema)
    }

    /// Counts one use of `key`, or returns when its quota renews. The first use opens `window`.
    pub async fn take(
        self,
        database: impl PgExecutor<'_>,
        key: &str,
        limit: i32,
        window: std::ops::Range<Timestamp>,
    ) -> sqlx::Result<Result<(), Timestamp>> {
        let sql = format!(
            "INSERT INTO {}.allowances AS old (key, taken, refused, ends_at) VALUES ($1, least($2, 1), $2 < 1, $4)
             ON CONFLICT (key) DO UPDATE SET
                 taken = CASE WHEN old.ends_at <= $3 THEN excluded.taken ELSE old.taken + (old.taken < $2)::int END,
                 refused = CASE WHEN old.ends_at <= $3 THEN excluded.refused ELSE old.taken >= $2 END,
                 ends_at = CASE WHEN old.ends_at <= $3 THEN $4 ELSE old.ends_at END
             RETURNING refused, ends_at",
            self.0
        );
        let (refused, ends_at): (bool, Timestamp) = sqlx::query_as(AssertSqlSafe(sql))
            .bind(secrets::hash(key))
            .bind(limit)
            .bind(window.start)
            .bind(window.end)
            .fetch_one(database)
            .await?;
        Ok(if refused { Err(ends_at) } else { Ok(()) })
    }

    pub async fn refund(self, database: impl PgExecutor<'_>, key: &str) -> sqlx::Result<()> {
        let sql = format!(
            "UPDATE {}.allowances SET taken = greatest(taken - 1, 0) WHERE key = $1",
            self.0
        );
        sqlx::query(AssertSqlSafe(sql)).bind(secrets::hash(key)).execute(database).await.map(drop)
    }
}
