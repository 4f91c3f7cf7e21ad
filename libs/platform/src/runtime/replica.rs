//! A copy of some data that follows the changes of its source.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::{Runtime, Worker};

/// Where a [`Replica`] gets its data.
pub trait Feed: Send + Sync + 'static {
    /// What is kept in memory.
    type Copy: Default + Send + Sync;
    /// Its name in logs and in the readiness check, such as "the list of devices".
    const NAME: &'static str;
    /// The table whose notifications tell of a change.
    const TABLE: &'static str;
    /// How often to poll, for a copy that must be known to be recent even when nothing changes.
    const POLL: Option<Duration> = None;

    /// Applies all that was committed after `version`, and returns the new version. The first is 0.
    fn apply_changes(
        &self,
        version: i64,
        copy: &RwLock<Self::Copy>,
    ) -> impl Future<Output = anyhow::Result<i64>> + Send;
}

/// A copy in memory that follows a [`Feed`]. While the source is unreachable it keeps what it has.
pub struct Replica<F: Feed> {
    feed: F,
    copy: RwLock<F::Copy>,
    /// Locked while changes are fetched.
    version: Mutex<i64>,
    current_at: RwLock<Option<Instant>>,
}

impl<F: Feed> Replica<F> {
    /// Starts to follow `feed`. The process is not ready until the first changes are applied.
    pub fn start(runtime: &Runtime, feed: F) -> Arc<Self> {
        Self::follow(runtime, feed, Some(runtime.needs(F::NAME)))
    }

    /// Like [`Self::start`], for a copy that the process can work without.
    pub fn start_optional(runtime: &Runtime, feed: F) -> Arc<Self> {
        Self::follow(runtime, feed, None)
    }

    fn follow(runtime: &Runtime, feed: F, ready: Option<super::ReadyFlag>) -> Arc<Self> {
        let replica = Arc::new(Self {
            feed,
            copy: RwLock::default(),
            version: Mutex::default(),
            current_at: RwLock::default(),
        });
        let mut worker = Worker::new(F::NAME, &[F::TABLE]);
        if let Some(poll) = F::POLL {
            worker = worker.polled_every(poll);
        }
        worker.start(runtime, (replica.clone(), ready), async |(replica, ready)| {
            replica.refresh().await?;
            ready.inspect(|ready| ready.set(true));
            Ok(None)
        });
        replica
    }

    /// The copy, which is empty until it is loaded.
    pub fn read(&self) -> RwLockReadGuard<'_, F::Copy> {
        self.copy.read()
    }

    /// The time before which the copy has every committed change. `None` until it is loaded.
    pub fn current_at(&self) -> Option<Instant> {
        *self.current_at.read()
    }

    pub fn is_loaded(&self) -> bool {
        self.current_at().is_some()
    }

    /// Applies all that was committed before the call. Calls that wait together share one fetch.
    pub async fn refresh(&self) -> anyhow::Result<()> {
        let asked_at = Instant::now();
        let mut version = self.version.lock().await;
        if self.current_at() <= Some(asked_at) {
            let began_at = Instant::now();
            *version = self.feed.apply_changes(*version, &self.copy).await?;
            *self.current_at.write() = Some(began_at);
        }
        Ok(())
    }
}
