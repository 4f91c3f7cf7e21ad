//! Waits until each queued message is in the database or parked: a backup copies no queue.

use std::time::Duration;

use anyhow::{bail, ensure};
use bus::{Bus, ParkedAction};
use contracts::{ALL_QUEUES, Lane, OBSERVATIONS, Queue, Timestamp};
use platform::Runtime;
use tokio::time::{Instant, sleep};

use super::ParkedMessages;

/// Well below the shortest wait for a retry, so that none passes unseen.
const POLL: Duration = Duration::from_millis(200);
const READINGS_TIMEOUT: Duration = Duration::from_secs(1800);
const EVENTS_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Queues<'a> {
    pub runtime: &'a Runtime,
    pub bus: &'a Bus,
}

/// A step of the data path whose watermark must pass a given time.
#[derive(Clone, Copy)]
enum Stage {
    Computed,
    Drained(Queue),
}

impl Queues<'_> {
    pub async fn add_parked(&self, parked: &mut ParkedMessages) -> anyhow::Result<()> {
        for queue in ALL_QUEUES {
            let keep = |message: bus::Parked| {
                let of_queue = parked.entry(queue.name.to_owned()).or_default();
                of_queue.insert(message.id.clone(), message);
                ParkedAction::Keep
            };
            self.bus.visit_parked(queue, keep).await?;
        }
        Ok(())
    }

    /// Waits until every reading accepted so far is a saved run.
    pub async fn drain_readings(&self) -> anyhow::Result<()> {
        let saving = Lane::BOTH.map(Lane::save_run_queue);
        let queues = [Lane::BOTH.map(Lane::telemetry_queue), saving].concat();
        self.bus.check_partitions().await?;
        let queue_stats = self.bus.queue_stats().await?;
        let is_unread = |stats: &&bus::QueueStats| {
            stats.is_main && stats.consumers == 0 && queues.contains(&stats.main_queue)
        };
        if let Some(bus::QueueStats { name, main_queue, .. }) = queue_stats.iter().find(is_unread) {
            let role = main_queue.consumer;
            bail!("nothing consumes {name}, so its readings would be left out; start `{role}`");
        }
        let stages = [Stage::Computed, Stage::Drained(saving[0]), Stage::Drained(saving[1])];
        let is_drained = self.drain(&stages, &queues, READINGS_TIMEOUT).await?;
        ensure!(is_drained, "readings are still queued after 30 minutes; see `heatbalance doctor`");
        Ok(())
    }

    /// Waits for the alert rules to see the saved runs, and says whether they did in time.
    pub async fn drain_observations(&self) -> anyhow::Result<bool> {
        self.drain(&[Stage::Drained(OBSERVATIONS)], &[OBSERVATIONS], EVENTS_TIMEOUT).await
    }

    /// Waits for every published event to have its effect, and says whether it did in time.
    pub async fn drain_events(&self) -> anyhow::Result<bool> {
        let queues: Vec<_> =
            ALL_QUEUES.into_iter().filter(|queue| queue.exchange.is_some()).collect();
        let stages = Vec::from_iter(queues.iter().copied().map(Stage::Drained));
        self.drain(&stages, &queues, EVENTS_TIMEOUT).await
    }

    async fn drain(
        &self,
        stages: &[Stage],
        queues: &[Queue],
        timeout: Duration,
    ) -> anyhow::Result<bool> {
        let deadline = Instant::now() + timeout;
        let mut stage = 0;
        let mut since = self.runtime.clock.now();
        while Instant::now() < deadline {
            let has_passed = self.has_passed(stages[stage], since).await?;
            // A message that waits for its retry comes back behind the others, so the wait begins
            // again.
            if self.bus.has_retries(queues).await? {
                stage = 0;
                since = self.runtime.clock.now();
            } else if has_passed && stage + 1 == stages.len() {
                return Ok(true);
            } else if has_passed {
                // Only the calculator feeds a later stage.
                if matches!(stages[stage], Stage::Computed) {
                    since = self.runtime.clock.now();
                }
                stage += 1;
                continue;
            }
            sleep(POLL).await;
        }
        Ok(false)
    }

    async fn has_passed(&self, stage: Stage, since: Timestamp) -> sqlx::Result<bool> {
        match stage {
            Stage::Computed => Ok(calculator::computed_until(self.runtime, None).await? > since),
            Stage::Drained(queue) => Ok(bus::watermark(self.runtime, &[queue]).await? > since),
        }
    }
}
