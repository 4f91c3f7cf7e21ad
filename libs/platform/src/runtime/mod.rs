//! What the services of one process share, and their life cycle.

mod cache;
mod clock;
pub mod files;
mod notifications;
mod replica;
mod retry;
pub mod secrets;
pub mod trace;
mod worker;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub use cache::Cache;
pub use clock::Clock;
pub use notifications::Notifications;
use parking_lot::Mutex;
pub use replica::{Feed, Replica};
pub use retry::{RetryPolicy, retry_through_outage};
use secrets::Keys;
use sqlx::PgPool;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use worker::{NextDue, Worker};

/// The limit on concurrent edits. Each takes a connection for its lock and one for its handler.
const EDITS_AT_ONCE: usize = 4;

#[derive(Clone)]
pub struct Runtime {
    pub database: PgPool,
    pub clock: Clock,
    pub keys: Arc<Keys>,
    pub notifications: Arc<Notifications>,
    /// How many partitions each queue of readings and runs has.
    pub partitions: u32,
    pub(crate) edit_permits: Arc<Semaphore>,
    /// A signal that fires, by being cancelled, once the database is migrated.
    started: CancellationToken,
    pub stopping: CancellationToken,
    tasks: TaskTracker,
    needs: Arc<Mutex<Vec<(&'static str, ReadyFlag)>>>,
    failed: Arc<AtomicBool>,
}

/// Whether one thing that the process needs is available. The readiness check reads it.
#[derive(Clone, Default)]
pub struct ReadyFlag(Arc<AtomicBool>);

impl ReadyFlag {
    pub fn set(&self, ready: bool) {
        self.0.store(ready, Relaxed);
    }
}

impl Runtime {
    pub fn new(database: PgPool, keys: Keys, partitions: u32, stopping: CancellationToken) -> Self {
        Self {
            database,
            clock: Clock::default(),
            keys: Arc::new(keys),
            notifications: Arc::default(),
            partitions,
            edit_permits: Arc::new(Semaphore::new(EDITS_AT_ONCE)),
            started: CancellationToken::new(),
            stopping,
            tasks: TaskTracker::new(),
            needs: Arc::default(),
            failed: Arc::default(),
        }
    }

    /// A runtime without a database.
    #[cfg(test)]
    pub(crate) fn for_tests() -> Self {
        let pool = PgPool::connect_lazy("postgres:").unwrap();
        Self::new(pool, Keys::derive(&"k".repeat(32)).unwrap(), 1, CancellationToken::new())
    }

    /// Lets workers and requests begin. Call it once the database is migrated.
    pub fn start(&self) {
        self.started.cancel();
        if self.notifications.has_subscribers() {
            let runtime = self.clone();
            self.spawn("the database's notifications", async move {
                let listening = runtime.notifications.listen(&runtime.database);
                runtime.stopping.run_until_cancelled(listening).await;
            });
        }
    }

    pub fn has_started(&self) -> bool {
        self.started.is_cancelled()
    }

    /// Registers something that the process needs. It is not ready until the flag is set.
    pub fn needs(&self, what: &'static str) -> ReadyFlag {
        let flag = ReadyFlag::default();
        self.needs.lock().push((what, flag.clone()));
        flag
    }

    /// What keeps this process from doing its work, if anything.
    pub fn waiting_for(&self) -> Option<&'static str> {
        if self.stopping.is_cancelled() {
            return Some("its own shutdown");
        }
        if !self.has_started() {
            return Some("the database");
        }
        self.needs.lock().iter().find(|(_, flag)| !flag.0.load(Relaxed)).map(|(what, _)| *what)
    }

    /// Runs a task that shutdown waits for. If it ends before that, the whole process stops.
    pub fn spawn(&self, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
        let runtime = self.clone();
        self.tasks.spawn(async move {
            let outcome = tokio::spawn(task).await;
            if outcome.is_err() || !runtime.stopping.is_cancelled() {
                tracing::error!(task = name, "a task ended unexpectedly; stopping");
                runtime.failed.store(true, Relaxed);
                runtime.stopping.cancel();
            }
        });
    }

    /// Like [`Self::spawn`], for work that needs the migrated database.
    pub fn spawn_worker(
        &self,
        name: &'static str,
        worker: impl Future<Output = ()> + Send + 'static,
    ) {
        let runtime = self.clone();
        self.spawn(name, async move {
            if runtime.stopping.run_until_cancelled(runtime.started.cancelled()).await.is_some() {
                worker.await;
            }
        });
    }

    /// Runs a job in a task of its own. Shutdown waits for it.
    pub(crate) fn spawn_job(&self, job: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(job);
    }

    /// Waits for the tasks to finish what they started.
    pub async fn drain(&self, budget: Duration) -> anyhow::Result<()> {
        self.stopping.cancel();
        self.tasks.close();
        if tokio::time::timeout(budget, self.tasks.wait()).await.is_err() {
            tracing::warn!(
                ?budget,
                "work was still running at the deadline; the broker will deliver it again"
            );
        }
        anyhow::ensure!(!self.failed.load(Relaxed), "a worker failed");
        Ok(())
    }
}
