//! The loop of all background work. It sleeps until a table changes or something is due.

use std::time::Duration;

use contracts::Timestamp;
use futures_util::TryFutureExt;
use sqlx::PgPool;
use tokio::time::{sleep, timeout};

use super::Runtime;
use crate::RetryPolicy;

/// A round that takes longer than this is stuck on a dead connection, and is started again.
const ROUND_DEADLINE: Duration = Duration::from_secs(60);
const EXPIRY_PAUSE: Duration = Duration::from_secs(600);

/// When the next work is due, if that is known. A time in the past starts another round at once.
pub type NextDue = Option<Timestamp>;

/// Runs a round, one pass over its work, whenever work is due or one of its topics changes.
pub struct Worker {
    name: &'static str,
    topics: Vec<String>,
    poll: Duration,
}

impl Worker {
    /// How often to poll for what no notification announces, such as the jobs of a dead process.
    pub const FALLBACK_POLL: Duration = Duration::from_secs(10);

    /// A change of one of `topics`, which are tables, starts a round. `poll` is the longest time between two.
    pub fn new(name: &'static str, topics: &[&str], poll: Duration) -> Self {
        Self { name, topics: topics.iter().map(ToString::to_string).collect(), poll }
    }

    /// Calls `round`, which does what is due, until the process stops. A round may be
    /// cancelled at any point. After an error it is retried, and a run of errors is logged once.
    pub fn start<State, Round>(
        self,
        runtime: &Runtime,
        state: State,
        round: impl Fn(State) -> Round + Send + 'static,
    ) where
        State: Clone + Send + 'static,
        Round: Future<Output = anyhow::Result<NextDue>> + Send,
    {
        let Self { name, topics, poll } = self;
        let changed = runtime.notifications.subscribe(topics);
        let clock = runtime.clock.clone();
        let rounds = async move {
            let mut failures = 0;
            loop {
                let outcome = timeout(ROUND_DEADLINE, round(state.clone())).await;
                match outcome.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                    Ok(next_due) => {
                        if std::mem::take(&mut failures) > 0 {
                            tracing::info!(work = name, "background work goes on again");
                        }
                        let wait = next_due.map_or(poll, |due| clock.now().until(due).min(poll));
                        timeout(wait, changed.notified()).await.ok();
                    }
                    Err(error) => {
                        failures += 1;
                        if failures == 1 {
                            let error = format!("{error:#}");
                            tracing::warn!(work = name, error, "background work is waiting");
                        }
                        sleep(RetryPolicy::after(&error).wait_after(failures)).await;
                    }
                }
            }
        };
        let stopping = runtime.stopping.clone();
        runtime.spawn_worker(name, async move {
            stopping.run_until_cancelled::<_>(rounds).await;
        });
    }
}

impl Runtime {
    /// A [`Worker`] for work that only time makes due.
    pub fn every<State, Round>(
        &self,
        name: &'static str,
        pause: Duration,
        state: State,
        round: impl Fn(State) -> Round + Send + 'static,
    ) where
        State: Clone + Send + 'static,
        Round: Future<Output = anyhow::Result<()>> + Send,
    {
        Worker::new(name, &[], pause)
            .start(self, state, move |state| round(state).map_ok(|()| None));
    }

    /// Runs `remove`, which deletes what has expired, every ten minutes. It gets the present time.
    pub fn expire<Removal>(
        &self,
        name: &'static str,
        remove: impl Fn(PgPool, Timestamp) -> Removal + Send + 'static,
    ) where
        Removal: Future<Output = anyhow::Result<()>> + Send,
    {
        let clock = self.clock.clone();
        self.every(name, EXPIRY_PAUSE, self.database.clone(), move |pool| {
            remove(pool, clock.now())
        });
    }
}
