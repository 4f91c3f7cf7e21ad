//! Wakes this process's workers when a table changes, through PostgreSQL's `LISTEN` and `NOTIFY`.
//!
//! Each table that a worker waits on has a trigger, which sends the table's name as the topic.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{Executor, PgPool};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use crate::RetryPolicy;

/// The channel's name, which the triggers in the services' migrations repeat.
const CHANNEL: &str = "heatbalance";
/// After so long without a notification, a query checks that the connection is alive.
const CHECK_AFTER: Duration = Duration::from_secs(1);
const CHECK_DEADLINE: Duration = Duration::from_secs(2);
const TEST_TOPIC: &str = "test";
const TEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Notifications {
    subscribers: Mutex<Vec<(String, Arc<Notify>)>>,
    pub(crate) is_connected: AtomicBool,
}

impl Notifications {
    /// Wakes the workers of this process that wait on `topic`.
    pub fn wake(&self, topic: &str) {
        self.wake_where(|own| own == topic);
    }

    /// Whether PostgreSQL has answered within the last few seconds.
    pub fn database_is_reachable(&self) -> bool {
        self.is_connected.load(Relaxed)
    }

    pub(super) fn subscribe(&self, topics: Vec<String>) -> Arc<Notify> {
        let signal = Arc::new(Notify::new());
        self.subscribers.lock().extend(topics.into_iter().map(|topic| (topic, signal.clone())));
        signal
    }

    pub(super) fn has_subscribers(&self) -> bool {
        !self.subscribers.lock().is_empty()
    }

    fn wake_where(&self, matches: impl Fn(&str) -> bool) {
        let subscribers = self.subscribers.lock();
        for (_, signal) in subscribers.iter().filter(|(topic, _)| matches(topic)) {
            signal.notify_one();
        }
    }

    /// Listens for ever. While disconnected it wakes every worker at each retry, so that they poll.
    pub(super) async fn listen(&self, pool: &PgPool) -> Infallible {
        let mut failures = 0;
        loop {
            let Err(error) = self.listen_until_disconnected(pool).await;
            if self.is_connected.swap(false, Relaxed) {
                let error = format!("{error:#}");
                tracing::warn!(error, "the database's notifications have stopped");
                failures = 0;
            }
            failures += 1;
            sleep(RetryPolicy::OUTAGE.wait_after(failures)).await;
            self.wake_where(|_| true);
        }
    }

    async fn listen_until_disconnected(&self, pool: &PgPool) -> anyhow::Result<Infallible> {
        // A connection of its own, so that a busy pool does not look like an outage.
        let options = pool.connect_options().as_ref().clone();
        let own = PgPoolOptions::new().acquire_timeout(CHECK_DEADLINE).connect_lazy_with(options);
        let mut listener = PgListener::connect_with(&own).await?;
        listener.eager_reconnect(false);
        timeout(CHECK_DEADLINE, listener.listen(CHANNEL)).await??;
        self.is_connected.store(true, Relaxed);
        self.wake_where(|_| true);

        loop {
            // A pooler in transaction mode accepts `LISTEN` and delivers next to nothing. So the
            // workers poll unless this test arrives, and it is repeated.
            let test = sqlx::query("SELECT pg_notify($1, $2)")
                .bind(CHANNEL)
                .bind(TEST_TOPIC)
                .execute(pool);
            timeout(CHECK_DEADLINE, test).await.ok();
            let next_test = Instant::now() + TEST_PAUSE;
            let mut has_test_arrived = false;
            while Instant::now() < next_test {
                if let Ok(received) = timeout(CHECK_AFTER, listener.try_recv()).await {
                    let notification = received?.context("the connection was lost")?;
                    has_test_arrived |= notification.payload() == TEST_TOPIC;
                    self.wake(notification.payload());
                } else {
                    timeout(CHECK_DEADLINE, listener.execute("SELECT")).await??;
                    self.wake_where(|_| !has_test_arrived);
                }
            }
        }
    }
}
