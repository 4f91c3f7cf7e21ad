//! One group's new readings, merged into its history in time order.
//!
//! A sweep computes every moment that has a new reading or uses a value of one, or that a
//! recomputation or an edit applies to. It advances a window of blocks at a time, so a
//! late value that revises hours of runs costs no more memory than any other.

mod edits;
mod merge;

use std::collections::{HashSet, VecDeque};

use anyhow::Context;
use contracts::{ConfigurationKey, GroupRef, Timestamp};
use domain::{TelemetryKind, TelemetryReceivedEvent, UnfinishedRevision};
use sqlx::PgConnection;
use timeline::{Changes, Window};

use crate::commands::{Commands, Ticket};
use crate::correction::Correction;
use crate::edit::Edit;
use crate::join::Join;
use crate::memory::Memory;
use crate::moment::Reading;
use crate::plan::{Plans, PlansByKey};
use crate::recall::LookBack;
use crate::revising::Revising;
use crate::stored::{self, Stored};

struct Arrival {
    at: Timestamp,
    configuration: ConfigurationKey,
    /// An entry has none.
    ticket: Option<Ticket>,
    reading: Reading,
}

pub struct Sweep {
    pub group: GroupRef,
    events: Vec<TelemetryReceivedEvent>,
    arrivals: VecDeque<Arrival>,
    correction: Option<Correction>,
    edit: Option<Edit>,
    join: Join,
    revising: Revising,
    /// Where revision or correction goes on in the next window.
    resume_at: Option<Timestamp>,
}

impl Sweep {
    /// `events` are of one group. `restamped` gives the time of a reading that came without one.
    /// An unfinished revision needs a sweep of its own.
    pub fn new(
        group: GroupRef,
        events: Vec<TelemetryReceivedEvent>,
        plans: &PlansByKey,
        restamped: impl Fn(&TelemetryReceivedEvent) -> Timestamp,
    ) -> anyhow::Result<Self> {
        let readings = events.iter().map(|event| event.readings.len()).sum();
        let (mut join, mut arrivals) = (Join::default(), Vec::with_capacity(readings));
        for TelemetryReceivedEvent { configuration, .. } in &events {
            if join.plan(*configuration).is_none() {
                join.add_plan(*configuration, plans[configuration].clone());
            }
        }
        let keys = &mut join.keys;
        for event in &events {
            let indices = keys.indices(&event.keys);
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
                    ticket: Some(Ticket { log_id: event.log_id, total: event.total, position }),
                    reading: Reading {
                        delay: event.received_at.0 - at.0,
                        device: event.device_key,
                        values,
                    },
                });
            }
        }
        arrivals.sort_by_key(|arrival| (arrival.at, arrival.reading.delay));
        let unfinished = events.iter().find_map(TelemetryReceivedEvent::revision);
        let mut revising = Revising::default();
        for (name, at) in unfinished.iter().flat_map(|revision| &revision.keys) {
            revising.resume(keys.index(name), *at);
        }
        Ok(Self {
            group,
            revising,
            resume_at: unfinished.map(|revision| revision.from),
            arrivals: arrivals.into(),
            events,
            correction: None,
            edit: None,
            join,
        })
    }

    fn of_stored(group: GroupRef, from: Option<Timestamp>) -> Self {
        Self {
            group,
            events: Vec::new(),
            arrivals: VecDeque::new(),
            correction: None,
            edit: None,
            join: Join::default(),
            revising: Revising::default(),
            resume_at: from,
        }
    }

    pub fn correcting(group: GroupRef, correction: Correction, from: Timestamp) -> Self {
        let from = Some(from).filter(|from| *from < correction.to);
        Self { correction: Some(correction), ..Self::of_stored(group, from) }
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
            .filter_map(|arrival| arrival.ticket.map(|ticket| (ticket.log_id, ticket.position)))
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
                .unfinished()
                .map(|(key, at)| (self.join.keys.name(key).into(), at))
                .collect();
            let extra = TelemetryKind::Revision(UnfinishedRevision { from, keys });
            TelemetryReceivedEvent {
                keys: Vec::new(),
                readings: Vec::new(),
                idempotency_key: None,
                extra,
                ..event.clone()
            }
        });
        unread.chain(unrevised).collect()
    }

    async fn load_plan(&mut self, key: ConfigurationKey, plans: &Plans) -> anyhow::Result<()> {
        if self.join.plan(key).is_none() {
            self.join.add_plan(key, plans.get(key).await?);
        }
        Ok(())
    }

    fn is_held(&self, configuration: ConfigurationKey) -> bool {
        self.join.plan(configuration).is_some_and(|plan| plan.constants.is_none())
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
        self.take_corrections(memory, plans).await?;
        self.drop_taken_back(transaction, commands).await?;
        self.join.plans().for_each(|plan| memory.note_bindings(plan));
        if let Some(edit) =
            self.edit.as_ref().filter(|edit| edit.removes.is_some() && from < edit.range.end)
        {
            memory.forget(&edit.range);
        }

        let first_arrivals = self.first_arrivals(window.end);
        let mut goes_on = false;
        for (index, block) in window.blocks.iter().enumerate() {
            let stored = Stored::open(block, &mut self.join.keys)?;
            if index == 0 {
                let mut look_back =
                    LookBack { transaction, group: self.group.key, join: &mut self.join, memory };
                look_back.recall(from, &stored).await?;
                self.load_exclusions(transaction, memory, from, window.end).await?;
                self.note_edit(from);
            }
            let is_appended = stored.last_at() < Some(from);
            let old = if is_appended { Vec::new() } else { stored.moments()? };
            for moment in old.iter().filter(|moment| moment.at >= from) {
                self.load_plan(moment.configuration, plans).await?;
            }
            self.join.wire(memory);
            let (waiting, end) = (self.arrivals.len(), window.end_of(index));
            let removal = self.removal(from.max(block.starts_at), end);
            let removes = removal.is_some();
            if let Some(range) = removal {
                commands.remove(range);
            }
            let moments = self.merge(old, from, end, commands)?;
            if is_appended {
                stored.append(moments, &self.join.keys, window, index, changes)?;
            } else if self.arrivals.len() < waiting || self.correction.is_some() || removes {
                stored::replace(&moments, None, &self.join.keys, window, index, changes)?;
            }
            if end.is_none() {
                self.revising.clear();
            }
            let job_end = self
                .correction
                .map(|correction| correction.to)
                .or(self.edit.as_ref().map(|edit| edit.range.end));
            goes_on = !self.revising.is_empty() || end.is_some_and(|end| Some(end) < job_end);
            let arrives_in_window =
                |arrival: &Arrival| window.end.is_none_or(|end| arrival.at < end);
            if !goes_on && !self.arrivals.front().is_some_and(arrives_in_window) {
                break;
            }
        }
        self.resume_at = window.end.filter(|_| goes_on);
        self.remember(memory, &first_arrivals);
        Ok(())
    }

    /// A reading that was still queued when a recomputation passed is put right as it comes.
    async fn take_corrections(&mut self, memory: &mut Memory, plans: &Plans) -> anyhow::Result<()> {
        if let Some(own) = self.correction {
            memory.note_correction(own);
            self.load_plan(own.configuration, plans).await?;
        }
        for correction in &memory.further.corrections {
            for index in 0..self.arrivals.len() {
                let Arrival { at, configuration, reading: Reading { delay, .. }, .. } =
                    self.arrivals[index];
                if correction.applies(
                    at,
                    Timestamp(at.0 + delay),
                    configuration,
                    self.is_held(configuration),
                ) {
                    self.arrivals[index].configuration = correction.configuration;
                    self.load_plan(correction.configuration, plans).await?;
                }
            }
        }
        Ok(())
    }

    /// By key, its earliest time among the arrivals before `end`.
    fn first_arrivals(&self, end: Option<Timestamp>) -> Vec<Option<Timestamp>> {
        let mut earliest = vec![None; self.join.keys.len()];
        for arrival in
            self.arrivals.iter().take_while(|arrival| end.is_none_or(|end| arrival.at < end))
        {
            for (key, _) in &arrival.reading.values {
                earliest[*key as usize].get_or_insert(arrival.at);
            }
        }
        earliest
    }

    fn remember(&mut self, memory: &mut Memory, first_arrivals: &[Option<Timestamp>]) {
        for ((key, name), track) in self.join.keys.after(0).zip(self.join.tracks.drain(..)) {
            if let Some(Some(at)) = first_arrivals.get(key as usize) {
                memory.note_arrival(name, *at, track.fresh_seconds.is_some());
            }
            if let Some(sample) = track.latest {
                memory.note(name, sample, track.fresh_seconds.map(|_| track.history));
            }
            memory.note_trail(name, track.trail);
        }
    }
}
