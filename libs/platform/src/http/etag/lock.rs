//! Lets one request at a time change a resource, across all processes of a service.

use std::time::Duration;

use errors::{Problem, Reply};
use sqlx::PgTransaction;
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep};

use crate::{Runtime, secrets};

const DEADLINE: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// An advisory lock. PostgreSQL frees it when the transaction ends, also if the process dies.
pub struct EditLock<'a> {
    transaction: PgTransaction<'static>,
    _permit: SemaphorePermit<'a>,
}

impl<'a> EditLock<'a> {
    /// Waits for the lock. It polls, so that waiting requests hold no connection that others need.
    pub async fn take(runtime: &'a Runtime, resource: &str) -> Reply<Self> {
        let key = i64::from_be_bytes(secrets::hash(resource)[..8].try_into()?);
        let deadline = Instant::now() + DEADLINE;
        while Instant::now() < deadline {
            let permit = runtime.edit_permits.acquire().await?;
            let mut transaction = runtime.database.begin().await?;
            let attempt = sqlx::query_scalar::<_, bool>("SELECT pg_try_advisory_xact_lock($1)");
            let is_taken = attempt.bind(key).fetch_one(&mut *transaction).await?;
            let lock = Self { transaction, _permit: permit };
            if is_taken {
                return Ok(lock);
            }
            lock.release().await;
            sleep(RETRY_PAUSE).await;
        }
        Err(Problem::unavailable("another request is changing it"))
    }

    pub async fn release(self) {
        // If this fails the connection is gone, and the lock with it.
        self.transaction.rollback().await.ok();
    }
}
