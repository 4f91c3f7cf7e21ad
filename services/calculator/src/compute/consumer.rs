//! Consumes telemetry: locks the groups, stores the readings, computes, commits and publishes the runs.
//!
//! A redelivery publishes its runs again under a higher revision, so this step needs no outbox.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bus::Handler;
use contracts::{Lane, Outcome, ReceiptPart, SaveRunCommand, Timestamp};
use domain::TelemetryReceivedEvent;

use super::imports;
use super::window::advance_all;
use crate::Calculator;
use crate::join::GroupMerge;
use crate::store::{self, IdempotencyKey};

/// How many windows of blocks a merge advances before the rest of it is requeued.
const MAX_LIVE_WINDOWS: usize = 2;
const MAX_BULK_WINDOWS: usize = 16;

pub struct Consumer {
    pub calculator: Arc<Calculator>,
    pub lane: Lane,
}

impl Handler for Consumer {
    type Item = TelemetryReceivedEvent;
    /// A message often has only a few dozen readings, and one call should get several for each of 10,000 groups.
    const LIVE_PREFETCH: u16 = 768;

    async fn handle(&self, mut events: Vec<TelemetryReceivedEvent>) -> anyhow::Result<()> {
        // Wait for room, so that a backlog stays in the telemetry queue, where ingest sees it.
        let room = self.calculator.saver(self.lane).has_room_soon();
        self.calculator.runtime.stopping.run_until_cancelled(room).await;
        // A retry's reading takes the time when its Idempotency-Key was first seen, and so is no duplicate.
        let proposed =
            events.iter().filter_map(|event| Some((idempotency_key(event)?, event.received_at)));
        let first_times =
            store::resolve_idempotency_keys(self.calculator.pool(), proposed.collect()).await?;
        for event in &mut events {
            imports::register(&self.calculator, event).await?;
        }
        self.compute(events, &first_times).await
    }

    async fn parked(&self, events: Vec<TelemetryReceivedEvent>, cause: &str) -> anyhow::Result<()> {
        let failed = |event: TelemetryReceivedEvent| {
            let receipts = vec![ReceiptPart {
                log_id: event.log_id,
                total: event.total,
                first: event.first,
                count: event.readings.len() as u32,
                earliest: event.readings.first()?.timestamp,
                latest: event.readings.last()?.timestamp,
                outcome: Outcome::failed(cause),
            }];
            Some(SaveRunCommand { group: event.group, revision: 0, runs: Vec::new(), receipts })
        };
        self.calculator.saver(self.lane).send(events.into_iter().filter_map(failed)).await
    }
}

fn idempotency_key(event: &TelemetryReceivedEvent) -> Option<IdempotencyKey> {
    event.idempotency_key.map(|hash| (event.device_key, hash.to_vec()))
}

impl Consumer {
    async fn compute(
        &self,
        events: Vec<TelemetryReceivedEvent>,
        first_times: &HashMap<IdempotencyKey, Timestamp>,
    ) -> anyhow::Result<()> {
        let default_time = |event: &TelemetryReceivedEvent| {
            let first_time = idempotency_key(event).and_then(|key| first_times.get(&key).copied());
            first_time.unwrap_or(event.received_at)
        };
        let configurations = events.iter().map(|event| event.configuration).collect();
        let configs = self.calculator.configs.get_all(configurations).await?;
        let merge = |events| GroupMerge::new(events, &configs, default_time);
        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        for event in events {
            if event.revision().is_some() {
                self.run_merges(vec![merge(vec![event])?]).await?;
            } else {
                by_group.entry(event.group.key).or_default().push(event);
            }
        }
        if by_group.is_empty() {
            return Ok(());
        }
        self.run_merges(by_group.into_values().map(merge).collect::<anyhow::Result<_>>()?).await
    }

    /// Runs the merges a window at a time. A few late values can revise a year of runs, so the rest
    /// is requeued after some windows: it then delays no other group, and a crash keeps its progress.
    async fn run_merges(&self, mut merges: Vec<GroupMerge>) -> anyhow::Result<()> {
        let max_windows = if self.lane == Lane::Live { MAX_LIVE_WINDOWS } else { MAX_BULK_WINDOWS };
        for window in 1.. {
            let commands = advance_all(&self.calculator, &mut merges).await?;
            merges.retain(|merge| merge.next_time().is_some());
            self.calculator.saver(self.lane).send(commands).await?;
            if merges.is_empty() || (window % max_windows == 0 && self.requeue(&merges).await?) {
                break;
            }
        }
        Ok(())
    }

    /// Sends the unfinished work to the back of the bulk queue. Returns false if that is full, since
    /// this consumer may be the one that has to make room.
    async fn requeue(&self, merges: &[GroupMerge]) -> sqlx::Result<bool> {
        let rest: Vec<_> = merges.iter().flat_map(GroupMerge::remainder).collect();
        let groups: BTreeSet<_> = rest.iter().map(|event| event.group.key).collect();
        if self.calculator.bulk_queue.send(rest).await.is_err() {
            return Ok(false);
        }
        let now = self.calculator.runtime.clock.now();
        for group in groups {
            store::record_requeued(self.calculator.pool(), group, now).await?;
        }
        Ok(true)
    }
}
