//! One group's new readings, merged into its history in time order.
//!
//! A sweep carries the latest value of each key forward, and computes every moment that has a new
//! reading or uses a value of one. It advances a window of blocks at a time, so a late value that
//! revises hours of runs costs no more memory than any other.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use anyhow::Context;
use contracts::{
    ConfigurationKey, GroupRef, KeyIndex, PackedRun, TelemetryReceivedEvent, Timestamp,
    UnfinishedRevision,
};
use sqlx::PgConnection;
use timeline::{Changes, Window};

use crate::commands::{Commands, Ticket};
use crate::memory::{Memory, Recall, Sample};
use crate::moment::{Keys, Moment, Reading};
use crate::plan::{Plan, Plans};
use crate::store::READINGS;

const BLOCKS_LOOKED_BACK_AT_ONCE: usize = 16;

struct Arrival {
    at: Timestamp,
    configuration: ConfigurationKey,
    ticket: Ticket,
    reading: Reading,
}

/// A plan, with the keys of each of its bindings.
struct KeyedPlan(Arc<Plan>, Vec<Vec<KeyIndex>>);

pub struct Sweep {
    pub group: GroupRef,
    events: Vec<TelemetryReceivedEvent>,
    keys: Keys,
    plans: HashMap<ConfigurationKey, KeyedPlan>,
    arrivals: VecDeque<Arrival>,
    /// By key: how long a value stays fresh, if any binding reads it.
    fresh_seconds: Vec<Option<i32>>,
    /// By key: its latest value as of the moment reached.
    latest: Vec<Option<Sample>>,
    /// Keys whose latest value is new, and until when it may be used.
    revising: Vec<(KeyIndex, Timestamp)>,
    /// Where revision goes on in the next window.
    resume_at: Option<Timestamp>,
}

fn slot<T: Default>(by_key: &mut Vec<T>, key: KeyIndex) -> &mut T {
    by_key.resize_with(by_key.len().max(key as usize + 1), T::default);
    &mut by_key[key as usize]
}

impl Sweep {
    /// `events` are of one group. `restamped` gives the time of a reading that came without one.
    /// An unfinished revision needs a sweep of its own.
    pub fn new(
        group: GroupRef,
        events: Vec<TelemetryReceivedEvent>,
        restamped: impl Fn(&TelemetryReceivedEvent) -> Timestamp,
    ) -> anyhow::Result<Self> {
        let (mut keys, mut arrivals) = (Keys::default(), Vec::new());
        for event in &events {
            let indices: Vec<_> = event.keys.iter().map(|name| keys.index(name)).collect();
            for (position, reading) in (event.first..).zip(&event.readings) {
                let at = if reading.timestamp == event.received_at {
                    restamped(event)
                } else {
                    reading.timestamp
                };
                let mut values = reading.values.unpack()?;
                for (key, _) in &mut values {
                    *key = *indices.get(*key as usize).context("a key without a name")?;
                }
                arrivals.push(Arrival {
                    at,
                    configuration: event.configuration,
                    ticket: Ticket { log_id: event.log_id, total: event.total, position },
                    reading: Reading {
                        delay: event.received_at.0 - at.0,
                        device: event.device_key,
                        values,
                    },
                });
            }
        }
        arrivals.sort_by_key(|arrival| (arrival.at, arrival.reading.delay));
        let unfinished = events.iter().find_map(|event| event.revision.as_ref());
        let revising = unfinished.iter().flat_map(|revision| &revision.keys);
        Ok(Self {
            group,
            revising: revising.map(|(name, until)| (keys.index(name), *until)).collect(),
            resume_at: unfinished.map(|revision| revision.from),
            arrivals: arrivals.into(),
            events,
            keys,
            plans: HashMap::new(),
            fresh_seconds: Vec::new(),
            latest: Vec::new(),
        })
    }

    /// The first time that is still to be worked on.
    pub fn next_time(&self) -> Option<Timestamp> {
        self.resume_at.or(self.arrivals.front().map(|arrival| arrival.at))
    }

    /// The work that is left, as events from which any calculator can go on.
    pub fn remainder(&self) -> Vec<TelemetryReceivedEvent> {
        let waiting: HashSet<_> = self
            .arrivals
            .iter()
            .map(|arrival| (arrival.ticket.log_id, arrival.ticket.position))
            .collect();
        let unread = self.events.iter().filter_map(|event| {
            let done = (event.first..)
                .take(event.readings.len())
                .position(|position| waiting.contains(&(event.log_id, position)))?;
            let mut rest = event.clone();
            rest.first += rest.readings.drain(..done).len() as u32;
            Some(rest)
        });
        let unrevised = self.resume_at.zip(self.events.first()).map(|(from, event)| {
            let keys = self
                .revising
                .iter()
                .map(|(key, until)| (self.keys.name(*key).to_owned(), *until))
                .collect();
            let revision = Some(UnfinishedRevision { from, keys });
            TelemetryReceivedEvent {
                keys: Vec::new(),
                readings: Vec::new(),
                idempotency_key: None,
                revision,
                ..event.clone()
            }
        });
        unread.chain(unrevised).collect()
    }

    /// Fetches the plans of the new readings, which is best done before any lock is held.
    pub async fn prepare(&mut self, plans: &Plans) -> anyhow::Result<()> {
        for index in 0..self.arrivals.len() {
            self.load_plan(self.arrivals[index].configuration, plans).await?;
        }
        Ok(())
    }

    async fn load_plan(&mut self, key: ConfigurationKey, plans: &Plans) -> anyhow::Result<()> {
        if !self.plans.contains_key(&key) {
            let plan = plans.get(key).await?;
            let keys = plan
                .bound
                .iter()
                .map(|bound| bound.keys.iter().map(|name| self.keys.index(name)).collect())
                .collect();
            self.plans.insert(key, KeyedPlan(plan, keys));
        }
        Ok(())
    }

    /// Works through a window that starts before [`Self::next_time`]. The group must be locked.
    pub async fn advance(
        &mut self,
        transaction: &mut PgConnection,
        plans: &Plans,
        window: &Window,
        memory: &mut Memory,
        changes: &mut Changes,
        commands: &mut Commands,
    ) -> anyhow::Result<()> {
        let Some(from) = self.next_time() else { return Ok(()) };
        self.plans.values().for_each(|plan| memory.note_bindings(&plan.0.bound));
        for (name, seconds) in &memory.fresh_seconds {
            *slot(&mut self.fresh_seconds, self.keys.index(name)) = Some(*seconds);
        }

        let first_arrivals = self.first_arrivals(window.end);
        for (index, block) in window.blocks.iter().enumerate() {
            let stored = Moment::unpack(block, &mut self.keys)?;
            if index == 0 {
                self.recall(transaction, memory, from, block.starts_at, &stored).await?;
            }
            for moment in stored.iter().filter(|moment| moment.at >= from) {
                self.load_plan(moment.configuration, plans).await?;
            }
            let waiting = self.arrivals.len();
            let moments = self.merge(stored, from, window.end_of(index), commands)?;
            if self.arrivals.len() < waiting {
                Moment::store(&moments, &self.keys, window, index, changes)?;
            }
            self.revising
                .retain(|(_, until)| window.end_of(index).is_some_and(|end| end <= *until));
            let arrives_in_window =
                |arrival: &Arrival| window.end.is_none_or(|end| arrival.at < end);
            if self.revising.is_empty() && !self.arrivals.front().is_some_and(arrives_in_window) {
                break;
            }
        }

        for (key, at) in first_arrivals {
            memory.note_arrival(self.keys.name(key), at);
        }
        self.resume_at = window.end.filter(|_| !self.revising.is_empty());
        for (key, sample) in (0..).zip(std::mem::take(&mut self.latest)) {
            if let Some(sample) = sample {
                memory.note(self.keys.name(key), sample);
            }
        }
        Ok(())
    }

    /// The earliest time of each key among the arrivals before `end`.
    fn first_arrivals(&self, end: Option<Timestamp>) -> Vec<(KeyIndex, Timestamp)> {
        let mut earliest: Vec<Option<Timestamp>> = Vec::new();
        for arrival in
            self.arrivals.iter().take_while(|arrival| end.is_none_or(|end| arrival.at < end))
        {
            for (key, _) in &arrival.reading.values {
                slot(&mut earliest, *key).get_or_insert(arrival.at);
            }
        }
        (0..).zip(earliest).filter_map(|(key, at)| Some((key, at?))).collect()
    }

    /// Finds the last value before `from` of every bound key. `stored` starts at `starts_at`.
    async fn recall(
        &mut self,
        transaction: &mut PgConnection,
        memory: &Memory,
        from: Timestamp,
        mut starts_at: Timestamp,
        stored: &[Moment],
    ) -> anyhow::Result<()> {
        let mut sought = Vec::new();
        for (name, seconds) in &memory.fresh_seconds {
            let (key, since) = (self.keys.index(name), from.minus_seconds(*seconds));
            match memory.before(name, from, since) {
                Recall::Found(sample) => *slot(&mut self.latest, key) = Some(sample),
                Recall::Nothing => {}
                Recall::Unknown => sought.push((key, since)),
            }
        }
        self.seek(&mut sought, &stored[..stored.partition_point(|moment| moment.at < from)]);
        while starts_at > Timestamp::EPOCH && sought.iter().any(|(_, since)| *since < starts_at) {
            let blocks = READINGS
                .before(transaction, self.group.key, starts_at, BLOCKS_LOOKED_BACK_AT_ONCE)
                .await?;
            starts_at = blocks.last().map_or(Timestamp::EPOCH, |oldest| oldest.starts_at);
            for block in blocks {
                let moments = Moment::unpack(&block, &mut self.keys)?;
                self.seek(&mut sought, &moments);
            }
        }
        Ok(())
    }

    fn seek(&mut self, sought: &mut Vec<(KeyIndex, Timestamp)>, moments: &[Moment]) {
        sought.retain(|(wanted, _)| {
            let found = moments.iter().rev().find_map(|moment| {
                let (_, value) = moment.values().filter(|(key, _)| key == wanted).last()?;
                Some(Sample { at: moment.at, number: value.number() })
            });
            *slot(&mut self.latest, *wanted) = found;
            found.is_none()
        });
    }

    /// A block's moments with the arrivals before `end` merged in. Computes what they affect.
    fn merge(
        &mut self,
        mut stored: Vec<Moment>,
        from: Timestamp,
        end: Option<Timestamp>,
        commands: &mut Commands,
    ) -> anyhow::Result<Vec<Moment>> {
        let mut later = stored
            .split_off(stored.partition_point(|moment| moment.at < from))
            .into_iter()
            .peekable();
        let (mut merged, mut tickets, mut new_keys) = (stored, Vec::new(), Vec::new());
        loop {
            let arrives_at = self
                .arrivals
                .front()
                .map(|arrival| arrival.at)
                .filter(|at| end.is_none_or(|end| *at < end));
            let mut moment = later.next_if(|moment| arrives_at.is_none_or(|at| moment.at <= at));
            let Some(at) = moment.as_ref().map(|moment| moment.at).or(arrives_at) else {
                return Ok(merged);
            };
            tickets.clear();
            new_keys.clear();
            while let Some(arrival) = self.arrivals.pop_front_if(|arrival| arrival.at == at) {
                tickets.push(arrival.ticket);
                new_keys.extend(arrival.reading.values.iter().map(|(key, _)| *key));
                self.add(&mut moment, arrival);
            }
            let moment = moment.context("a time has a stored or a new reading")?;
            if self.carry_forward(&moment, &new_keys) || !tickets.is_empty() {
                commands.add(at, self.run(&moment)?, &tickets);
            }
            merged.push(moment);
        }
    }

    fn add(&self, moment: &mut Option<Moment>, arrival: Arrival) {
        let Some(moment) = moment else {
            *moment = Some(Moment::new(arrival.at, arrival.configuration, arrival.reading));
            return;
        };
        // A held moment has no run yet, so it is free to take a configuration that gives it one.
        if self.plans[&moment.configuration].0.is_detached() {
            moment.configuration = arrival.configuration;
        }
        moment.add(arrival.reading);
    }

    /// Takes on a moment's values. Returns whether it may use a value that is new.
    fn carry_forward(&mut self, moment: &Moment, new_keys: &[KeyIndex]) -> bool {
        for (key, value) in moment.values() {
            *slot(&mut self.latest, *key) = Some(Sample { at: moment.at, number: value.number() });
        }
        let superseded = |key: KeyIndex| {
            self.latest
                .get(key as usize)
                .copied()
                .flatten()
                .is_some_and(|latest| latest.at == moment.at)
        };
        self.revising.retain(|(key, until)| moment.at <= *until && !superseded(*key));
        for key in new_keys {
            if let Some(seconds) = *slot(&mut self.fresh_seconds, *key) {
                self.revising.push((*key, moment.at.plus_seconds(seconds)));
            }
        }
        !self.revising.is_empty()
    }

    fn run(&self, moment: &Moment) -> anyhow::Result<Option<PackedRun>> {
        let KeyedPlan(plan, keys) = &self.plans[&moment.configuration];
        let Some(run) = plan.run(moment.at, keys, &self.latest) else { return Ok(None) };
        let body = postcard::to_extend(&run, Vec::with_capacity(256))?;
        Ok(Some(PackedRun { timestamp: moment.at, configuration: moment.configuration, body }))
    }
}
