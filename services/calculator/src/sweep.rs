//! One group's new readings, merged into its history in time order.
//!
//! A sweep computes every moment that has a new reading or uses a value of one, or that a
//! recomputation or an edit applies to. It advances a window of blocks at a time, so a late value that revises
//! hours of runs costs no more memory than any other.

use std::collections::{HashSet, VecDeque};

use anyhow::Context;
use contracts::{
    ConfigurationKey, Extra, GroupRef, KeyIndex, KeyName, PackedRun, TelemetryReceivedEvent,
    Timestamp, UnfinishedRevision, Value,
};
use sqlx::PgConnection;
use timeline::{Changes, Window};

use crate::commands::{Commands, Ticket};
use crate::correction::Correction;
use crate::edit::Edit;
use crate::join::Join;
use crate::memory::Memory;
use crate::moment::{ENTRIES, Moment, Reading};
use crate::plan::{Plans, PlansByKey};
use crate::recall::LookBack;
use crate::revising::{Reach, Revising};
use crate::store;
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

    pub fn editing(group: GroupRef, edit: Edit, from: Timestamp) -> Self {
        Self { edit: Some(edit), ..Self::of_stored(group, Some(from)) }
    }

    /// Adds what users entered for a time, under the configuration that a new moment would take.
    pub fn enter(
        &mut self,
        at: Timestamp,
        entered_at: Timestamp,
        values: Vec<(KeyName, Value)>,
        plans: &PlansByKey,
    ) {
        let Some((configuration, plan)) = plans.first_key_value() else { return };
        self.join.add_plan(*configuration, plan.clone());
        let values = values.into_iter().map(|(name, value)| (self.join.keys.index(&name), value));
        let reading =
            Reading { delay: entered_at.0 - at.0, device: ENTRIES, values: values.collect() };
        self.arrivals.push_back(Arrival {
            at,
            configuration: *configuration,
            ticket: None,
            reading,
        });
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
            let extra = Extra::Revision(UnfinishedRevision { from, keys });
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

    /// Leaves out the readings of an import that was taken back while they were queued.
    async fn drop_taken_back(
        &mut self,
        transaction: &mut PgConnection,
        commands: &mut Commands,
    ) -> sqlx::Result<()> {
        let imports: Vec<_> =
            self.events.iter().map(|event| event.device_key).filter(|device| *device < 0).collect();
        if imports.is_empty() {
            return Ok(());
        }
        let taken_back = store::imports::taken_back(transaction, &imports).await?;
        self.arrivals.retain(|arrival| {
            let stays = !taken_back.contains(&arrival.reading.device);
            if let Some(ticket) = arrival.ticket.filter(|_| !stays) {
                commands.fail(ticket, arrival.at, "the import was taken back, or replaced");
            }
            stays
        });
        Ok(())
    }

    /// Those that can bear on the window: also on a value that is held from before it.
    async fn load_exclusions(
        &mut self,
        transaction: &mut PgConnection,
        memory: &Memory,
        from: Timestamp,
        end: Option<Timestamp>,
    ) -> sqlx::Result<()> {
        self.join.exclusions.0.clear();
        if memory.recent.excluded_until > Timestamp::EPOCH {
            let range = self.join.oldest_in_use(from)..end.unwrap_or(Timestamp::FAR_FUTURE);
            if range.start < memory.recent.excluded_until {
                self.join.exclusions =
                    store::annotations::exclusions(transaction, self.group.key, range).await?;
            }
        }
        Ok(())
    }

    /// What an edit has changed cannot be told from the readings once it has begun, as after a crash.
    /// So all its keys count as new up to the end of its range.
    fn note_edit(&mut self, from: Timestamp) {
        let Some(edit) =
            self.edit.as_ref().filter(|_| self.revising.is_empty() || self.is_in_edit(from))
        else {
            return;
        };
        let end = edit.range.end;
        let is_changed =
            |name: &str| edit.keys.as_ref().is_none_or(|keys| keys.iter().any(|key| key == name));
        let changed = self.join.keys.after(0).filter(|(_, name)| is_changed(name));
        for key in changed.flat_map(|(key, _)| self.join.meters_beside(key).chain([key])) {
            let fresh_until = end.plus_seconds(edit.reach_seconds).max(from);
            self.revising.note(key, Timestamp(end.0 - 1), fresh_until, edit.removes.is_some());
        }
    }

    fn is_in_edit(&self, at: Timestamp) -> bool {
        self.edit.as_ref().is_some_and(|edit| edit.range.contains(&at))
    }

    /// The part of a block's time from which readings are removed. The runs that remain there are all sent anew.
    fn removal(
        &self,
        start: Timestamp,
        end: Option<Timestamp>,
    ) -> Option<std::ops::Range<Timestamp>> {
        let range = &self.edit.as_ref().filter(|edit| edit.removes.is_some())?.range;
        Some(start.max(range.start)..end.map_or(range.end, |end| end.min(range.end)))
            .filter(|part| !part.is_empty())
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

    /// A block's moments with the arrivals before `end` merged in. Computes what they affect.
    fn merge(
        &mut self,
        mut stored: Vec<Moment>,
        from: Timestamp,
        end: Option<Timestamp>,
        commands: &mut Commands,
    ) -> anyhow::Result<Vec<Moment>> {
        let mut later = stored.split_off(stored.partition_point(|moment| moment.at < from));
        if let Some(device) = self.edit.as_ref().and_then(|edit| edit.removes) {
            let kept = |moment: Moment| {
                if self.is_in_edit(moment.at) { moment.without(device) } else { Some(moment) }
            };
            later = later.into_iter().filter_map(kept).collect();
        }
        let mut later = later.into_iter().peekable();
        let mut merged = stored;
        let mut tickets = Vec::new();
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
            // Most readings are the group's newest, and revise nothing.
            let has_later = end.is_some() || later.peek().is_some();
            tickets.clear();
            while let Some(arrival) = self.arrivals.pop_front_if(|arrival| arrival.at == at) {
                tickets.extend(arrival.ticket);
                if has_later {
                    self.note_arrival(&arrival, moment.as_ref());
                }
                self.add(&mut moment, arrival);
            }
            let mut moment = moment.context("a time has a stored or a new reading")?;
            let is_wanted = self.correct(&mut moment) || !tickets.is_empty() || self.is_in_edit(at);
            self.join.take(&moment);
            let reach = self.revising.reach(&self.join.tracks, at);
            if is_wanted || reach > Reach::Nothing {
                let run = self.join.run(&moment, moment.configuration);
                if is_wanted
                    || reach == Reach::Run
                    || run.as_ref().is_some_and(|run| run.used_ranges)
                {
                    let body = run.map(|run| run.body.pack()).transpose()?;
                    let packed = |body| PackedRun {
                        timestamp: at,
                        configuration: moment.configuration,
                        body,
                    };
                    commands.add(at, body.map(packed), &tickets);
                }
            }
            merged.push(moment);
        }
    }

    /// Notes the keys whose later runs a reading changes. `stored` is what its time had so far.
    fn note_arrival(&mut self, arrival: &Arrival, stored: Option<&Moment>) {
        let Self { join, revising, .. } = self;
        let mut note = |key: KeyIndex, replaces: bool| {
            let fresh_until = join.tracks[key as usize].stale_after().unwrap_or_default();
            revising.note(key, arrival.at, fresh_until, replaces);
        };
        for (key, value) in &arrival.reading.values {
            if join.tracks[*key as usize].fresh_seconds.is_some() {
                note(
                    *key,
                    stored.and_then(|moment| moment.value_of(*key)).is_some_and(|old| old != value),
                );
                join.meters_beside(*key).for_each(|meter| note(meter, false));
            }
        }
        // What comes beside a batch's name decides whether that counts.
        let has_batch =
            |key: &KeyIndex| stored.is_some_and(|moment| moment.value_of(*key).is_some());
        join.batch_key.filter(has_batch).into_iter().for_each(|key| note(key, false));
        join.keys_held_by(arrival.reading.device).for_each(|key| note(key, false));
    }

    /// The configuration that holds for that time, of one that may have earlier constants.
    fn as_of(&self, configuration: ConfigurationKey, at: Timestamp) -> ConfigurationKey {
        self.join.plan(configuration).and_then(|plan| plan.earlier_key(at)).unwrap_or(configuration)
    }

    fn add(&self, moment: &mut Option<Moment>, arrival: Arrival) {
        let configuration = self.as_of(arrival.configuration, arrival.at);
        let Some(moment) = moment else {
            *moment = Some(Moment::new(arrival.at, configuration, arrival.reading));
            return;
        };
        // A held moment has no run yet, so it is free to take a configuration that gives it one.
        if self.is_held(moment.configuration) {
            moment.configuration = configuration;
        }
        moment.add(arrival.reading);
    }

    /// A turn that is repeated after a crash finds its moments corrected, and their runs perhaps unsent.
    fn correct(&self, moment: &mut Moment) -> bool {
        let Some(correction) = self.correction else { return false };
        let Moment { at, configuration, .. } = *moment;
        let corrected = self.as_of(correction.configuration, at);
        if correction.applies(at, moment.received_at(), configuration, self.is_held(configuration))
        {
            moment.configuration = corrected;
        }
        moment.configuration == corrected
    }
}
