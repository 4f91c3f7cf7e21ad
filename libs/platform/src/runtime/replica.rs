//! A copy of some data that follows the changes of its owner.

use std::sync::Arc;
use std::time::Duration;

use contracts::Changes;
use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::{Runtime, Worker};

/// The versioned changes of some data, and how to apply them to a copy.
pub trait Feed: Send + Sync + 'static {
    type Items: Send;
    /// What is kept in memory. It is `()` for a copy that is kept in tables.
    type Copy: Default + Send + Sync;
    /// Its name in logs and in the readiness check, such as "the list of devices".
    const NAME: &'static str;
    /// The tables whose notifications tell of a change. Without any, an event or the poll finds it.
    const TOPICS: &'static [&'static str] = &[];
    /// How often to poll. A copy that must be known to be recent needs a short time.
    const POLL: Duration = Worker::FALLBACK_POLL;

    /// The version of a copy that is kept in tables, which other processes also advance.
    fn stored_version(&self) -> impl Future<Output = anyhow::Result<Option<i64>>> + Send {
        async { Ok(None) }
    }

    /// Asks the owner for the changes after a version. An empty copy has the version 0.
    fn fetch(
        &self,
        after: i64,
    ) -> impl Future<Output = anyhow::Result<Changes<Self::Items>>> + Send;

    /// Brings the copy from the version `after` to that of `changes`.
    fn apply(
        &self,
        after: i64,
        changes: Changes<Self::Items>,
        copy: &RwLock<Self::Copy>,
    ) -> impl Future<Output = anyhow::Result<()>> + Send;
}

/// A copy that follows a [`Feed`]. While the owner is unreachable it keeps what it has.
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
        let worker = Worker::new(F::NAME, F::TOPICS, F::POLL);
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
            self.catch_up(&mut version).await?;
            *self.current_at.write() = Some(began_at);
        }
        Ok(())
    }

    /// Applies pages until the copy has the version that the owner had at the start.
    async fn catch_up(&self, version: &mut i64) -> anyhow::Result<()> {
        let mut target = None;
        loop {
            let after = self.feed.stored_version().await?.unwrap_or(*version);
            if target.is_some_and(|target| after >= target) {
                return Ok(());
            }
            let changes = self.feed.fetch(after).await?;
            if changes.version == after {
                return Ok(());
            }
            target.get_or_insert(changes.latest);
            let reached = changes.version;
            self.feed.apply(after, changes, &self.copy).await?;
            *version = reached;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicI64;
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    /// An owner with pages of two changes, which makes one more change at each fetch.
    struct BusyOwner(AtomicI64);

    impl Feed for BusyOwner {
        type Items = Vec<i64>;
        type Copy = Vec<i64>;
        const NAME: &str = "numbers";

        async fn fetch(&self, after: i64) -> anyhow::Result<Changes<Vec<i64>>> {
            let latest = self.0.fetch_add(1, Relaxed);
            let version = latest.min(after + 2);
            Ok(Changes { version, latest, items: (after + 1..=version).collect() })
        }

        async fn apply(
            &self,
            _: i64,
            changes: Changes<Vec<i64>>,
            copy: &RwLock<Vec<i64>>,
        ) -> anyhow::Result<()> {
            copy.write().extend(changes.items);
            Ok(())
        }
    }

    #[tokio::test]
    async fn a_refresh_reads_every_page_and_ends_although_the_owner_keeps_changing() {
        let replica = Replica::start(&Runtime::for_tests(), BusyOwner(5.into()));
        replica.refresh().await.unwrap();
        assert_eq!(*replica.read(), [1, 2, 3, 4, 5, 6]);
    }
}
