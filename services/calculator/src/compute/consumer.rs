//! Handles telemetry: lock the groups, store the readings, compute, commit, publish.
//!
//! A redelivery publishes its runs again under a higher revision, so this hop needs no outbox.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bus::Handler;
use contracts::{Lane, Outcome, ReceiptPart, SaveRunCommand, Timestamp};
use domain::TelemetryReceivedEvent;

use super::imports;
use super::window::advance_all;
use crate::Calculator;
use crate::join::Sweep;
use crate::store::{self, IdempotencyKey};

const WINDOWS_IN_LIVE_TURN: usize = 2;
const WINDOWS_IN_BULK_TURN: usize = 16;

pub struct Consumer {
    pub calculator: Arc<Calculator>,
    pub lane: Lane,
}

impl Handler for Consumer {
    type Item = TelemetryReceivedEvent;
    /// A message often has only a few dozen readings, and a batch should have several of each of 10,000 groups.
    const LIVE_PREFETCH: u16 = 768;

    async fn handle(&self, mut events: Vec<TelemetryReceivedEvent>) -> anyhow::Result<()> {
        // So that a backlog stands where ingest sees it.
        let room = self.calculator.saver(self.lane).has_room_soon();
        self.calculator.runtime.stopping.run_until_cancelled(room).await;
        let first_times = self.first_times(&events).await?;
        for event in &mut events {
            imports::register(&self.calculator, event).await?;
        }
        self.compute(events, &first_times).await
    }

    async fn parked(&self, events: Vec<TelemetryReceivedEvent>, cause: &str) -> anyhow::Result<()> {
        let failed = |event: TelemetryReceivedEvent| {
            let receipt = ReceiptPart {
                log_id: event.log_id,
                total: event.total,
                first: event.first,
                count: event.readings.len() as u32,
                earliest: event.readings.first()?.timestamp,
                latest: event.readings.last()?.timestamp,
                outcome: Outcome::failed(cause),
            };
            Some(SaveRunCommand {
                group: event.group,
                revision: 0,
                runs: Vec::new(),
                receipts: vec![receipt],
            })
        };
        self.calculator.saver(self.lane).send(events.into_iter().filter_map(failed)).await
    }
}

fn idempotency_key(event: &TelemetryReceivedEvent) -> Option<IdempotencyKey> {
    event.idempotency_key.map(|hash| (event.device_key, hash.to_vec()))
}

impl Consumer {
    /// When each Idempotency-Key was first seen. A retry's reading takes that time, and so merges.
    async fn first_times(
        &self,
        events: &[TelemetryReceivedEvent],
    ) -> sqlx::Result<HashMap<IdempotencyKey, Timestamp>> {
        let proposed: Vec<_> = events
            .iter()
            .filter_map(|event| Some((idempotency_key(event)?, event.received_at)))
            .collect();
        if proposed.is_empty() {
            return Ok(HashMap::new());
        }
        store::resolve_idempotency_keys(&self.calculator.runtime.database, proposed).await
    }

    async fn compute(
        &self,
        events: Vec<TelemetryReceivedEvent>,
        first_times: &HashMap<IdempotencyKey, Timestamp>,
    ) -> anyhow::Result<()> {
        let restamped = |event: &TelemetryReceivedEvent| {
            idempotency_key(event)
                .and_then(|key| first_times.get(&key).copied())
                .unwrap_or(event.received_at)
        };
        let configurations = events.iter().map(|event| event.configuration).collect();
        let plans = self.calculator.plans.get_all(configurations).await?;
        let sweep = |(group, events)| Sweep::new(group, events, &plans, restamped);
        let mut by_group = BTreeMap::new();
        for event in events {
            if event.revision().is_some() {
                self.work(vec![sweep((event.group, vec![event]))?]).await?;
            } else {
                by_group
                    .entry(event.group.key)
                    .or_insert_with(|| (event.group, Vec::new()))
                    .1
                    .push(event);
            }
        }
        if by_group.is_empty() {
            return Ok(());
        }
        self.work(by_group.into_values().map(sweep).collect::<anyhow::Result<_>>()?).await
    }

    /// A few late values can revise a year of runs. What is left of that after some windows goes to
    /// the back of the bulk queue, so that it holds nobody up and a crash does not undo its progress.
    async fn work(&self, mut sweeps: Vec<Sweep>) -> anyhow::Result<()> {
        let turn =
            if self.lane == Lane::Live { WINDOWS_IN_LIVE_TURN } else { WINDOWS_IN_BULK_TURN };
        for window in 1.. {
            let commands = advance_all(&self.calculator, &mut sweeps).await?;
            sweeps.retain(|sweep| sweep.next_time().is_some());
            self.calculator.saver(self.lane).send(commands).await?;
            if sweeps.is_empty() || (window % turn == 0 && self.hand_on(&sweeps).await?) {
                break;
            }
        }
        Ok(())
    }

    /// False if the bulk queue is full, since waiting for room could be waiting for ourselves.
    async fn hand_on(&self, sweeps: &[Sweep]) -> sqlx::Result<bool> {
        let (runtime, rest) = (
            &self.calculator.runtime,
            sweeps.iter().flat_map(Sweep::remainder).collect::<Vec<_>>(),
        );
        let groups: BTreeSet<_> = rest.iter().map(|event| event.group.key).collect();
        if self.calculator.bulk_lane.send(rest).await.is_err() {
            return Ok(false);
        }
        for group in groups {
            store::note_handed_on(&runtime.database, group, runtime.clock.now()).await?;
        }
        Ok(true)
    }
}
