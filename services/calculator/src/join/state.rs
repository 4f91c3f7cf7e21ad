//! What the calculator remembers of a group beside its readings, so that a new reading needs no
//! search through old ones, however slow or dead one of the sources is.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::ensure;
use contracts::{BATCH_KEY, KeyName, Series, Timestamp};
use domain::Sampling;
use serde::{Deserialize, Serialize};
use thermo::CHARGE;

use super::config_change::Correction;
use crate::inputs::{History, Plan, Sample, is_flow};
use crate::meters::Trail;

const FORMAT: u8 = 1;
/// A device that invents keys must not make the memory grow without end.
const MAX_KEYS: usize = 2000;
/// A longer trail is of a meter that moves, whose last totals are quickly read again.
const LONGEST_TRAIL: usize = 64;
const MAX_CORRECTIONS: usize = 16;

/// A key's newest value.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Newest {
    sample: Sample,
    /// Of a bound key. Without it, the stored readings up to the sample must tell.
    #[serde(skip)]
    history: Option<History>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The longest that any configuration of the group, past or present, lets each `from` stay fresh.
    pub fresh_seconds: BTreeMap<KeyName, i32>,
    newest: BTreeMap<KeyName, Newest>,
    /// For some keys, a time before which they have no value.
    oldest: BTreeMap<KeyName, Timestamp>,
    /// A key that is not in `newest` has no value after this.
    forgotten_until: Timestamp,
    /// Packed behind the rest, where the first release left it out if it was empty.
    #[serde(skip)]
    pub further: Further,
    /// Packed behind that, followed by the history of each key in `newest`.
    #[serde(skip)]
    pub recent: Recent,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recent {
    /// Each `from` that any configuration binds to a flow.
    pub flow_keys: BTreeSet<KeyName>,
    pub keys_sent_on_change: BTreeSet<KeyName>,
    pub checkpoint: Option<Checkpoint>,
    /// No annotation excludes anything after this.
    pub excluded_until: Timestamp,
}

/// All the bound keys that had a value before some time, as they then stood. A backfill, or a source
/// that is often late, reads back only this far.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub before: Timestamp,
    pub keys: BTreeMap<KeyName, (Sample, History)>,
    /// In how many transactions since then it was not needed.
    pub unused: u8,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Further {
    /// Like `fresh_seconds`: how far back any counter looks.
    pub meter_seconds: BTreeMap<KeyName, i32>,
    /// The keys that are bound to a batch's charge.
    pub charge_keys: BTreeSet<KeyName>,
    /// For each meter, the last totals that retention removed.
    pub floors: BTreeMap<KeyName, Trail>,
    /// For each meter: its newest totals, and those where a backfill or a recomputation stands.
    trails: BTreeMap<KeyName, Vec<Trail>>,
    /// The last recomputations, for readings that were still queued when those passed.
    pub corrections: Vec<Correction>,
}

pub enum Recall {
    Found(Sample),
    Nothing,
    /// Only the stored readings can tell.
    Unknown,
}

impl Memory {
    pub fn unpack(bytes: &[u8]) -> anyhow::Result<Self> {
        let Some((format, rest)) = bytes.split_first() else { return Ok(Self::default()) };
        ensure!(
            *format == FORMAT,
            "a group's memory has format {format}, which is of a later release"
        );
        let (mut memory, mut rest): (Self, _) = postcard::take_from_bytes(rest)?;
        if !rest.is_empty() {
            (memory.further, rest) = postcard::take_from_bytes(rest)?;
        }
        if !rest.is_empty() {
            (memory.recent, rest) = postcard::take_from_bytes(rest)?;
            for newest in memory.newest.values_mut() {
                (newest.history, rest) = postcard::take_from_bytes(rest)?;
            }
        }
        Ok(memory)
    }

    pub fn pack(mut self) -> anyhow::Result<Vec<u8>> {
        if self.newest.len() > MAX_KEYS {
            let mut times: Vec<_> = self.newest.values().map(|newest| newest.sample.at).collect();
            let cut = *times.select_nth_unstable(self.newest.len() - MAX_KEYS).1;
            self.newest.retain(|_, newest| newest.sample.at > cut);
            self.forgotten_until = cut;
            self.further.trails.retain(|key, _| self.newest.contains_key(key));
            self.further.floors.retain(|key, _| self.newest.contains_key(key));
            self.oldest.retain(|key, _| self.newest.contains_key(key));
        }
        let mut bytes =
            postcard::to_extend(&(FORMAT, &self, &self.further), Vec::with_capacity(1024))?;
        let mut histories = self.newest.values().map(|newest| &newest.history);
        if self.recent != Recent::default() || histories.clone().any(Option::is_some) {
            bytes = postcard::to_extend(&self.recent, bytes)?;
            bytes =
                histories.try_fold(bytes, |bytes, history| postcard::to_extend(history, bytes))?;
        }
        Ok(bytes)
    }

    pub fn note_bindings(&mut self, plan: &Plan) {
        // Returns whether the key is new there.
        let lengthen = |longest: &mut BTreeMap<KeyName, i32>, key: &str, seconds: i32| {
            longest.get(key).is_none_or(|longest| *longest < seconds)
                && longest.insert(key.into(), seconds).is_none()
        };
        let mut rebound = Vec::new();
        for binding in &plan.bound {
            for key in &binding.keys {
                let add_to =
                    |keys: &mut BTreeSet<KeyName>| !keys.contains(key) && keys.insert(key.clone());
                let mut is_new = lengthen(&mut self.fresh_seconds, key, binding.max_age_seconds);
                is_new |= is_flow(binding.input) && add_to(&mut self.recent.flow_keys);
                is_new |= binding.sampling == Some(Sampling::OnChange)
                    && add_to(&mut self.recent.keys_sent_on_change);
                if let Some(counter) = binding.counter {
                    is_new |= lengthen(
                        &mut self.further.meter_seconds,
                        key,
                        counter.window() + binding.max_age_seconds,
                    );
                }
                if plan.in_batches && CHARGE.contains(binding.input) {
                    add_to(&mut self.further.charge_keys);
                }
                rebound.extend(is_new.then_some(key));
            }
        }
        if plan.in_batches {
            lengthen(&mut self.fresh_seconds, BATCH_KEY, plan.max_age_seconds);
        }
        // What a history keeps depends on how its key is bound.
        if !rebound.is_empty() {
            let keys = self
                .newest
                .iter_mut()
                .filter(|(key, _)| rebound.iter().any(|from| Series::names(from, key)));
            keys.for_each(|(_, newest)| newest.history = None);
            self.recent.checkpoint = None;
        }
    }

    /// Call it before readings of that range are removed. A value from there is no longer trusted
    /// to be its key's newest, and only says that there is no later one.
    pub fn forget(&mut self, range: &Range<Timestamp>) {
        for newest in self.newest.values_mut() {
            let heard_after = newest.history.as_ref().map_or(0, |history| history.heard_after);
            if newest.sample.at < range.end && newest.sample.at.0 + heard_after >= range.start.0 {
                let at = Timestamp(newest.sample.at.0 + heard_after + 1);
                let is_forgotten = newest.history.is_none() && newest.sample.number.is_none();
                if !is_forgotten {
                    *newest = Newest { sample: Sample { at, number: None }, history: None };
                }
            }
        }
        self.further.trails.clear();
    }

    pub fn note_correction(&mut self, correction: Correction) {
        let corrections = &mut self.further.corrections;
        if !corrections.contains(&correction) {
            corrections.drain(..(corrections.len() + 1).saturating_sub(MAX_CORRECTIONS));
            corrections.push(correction);
        }
    }

    /// Each `from`, and each series that one of them names.
    pub fn bound_keys(&self) -> impl Iterator<Item = &KeyName> {
        let is_bound = |key: &&KeyName| {
            key.ends_with('}') && self.fresh_seconds.keys().any(|from| Series::names(from, key))
        };
        self.fresh_seconds.keys().chain(self.newest.keys().filter(is_bound))
    }

    /// How many seconds back a run may look.
    pub fn longest_reach(&self) -> i32 {
        let set = self.fresh_seconds.values().chain(self.further.meter_seconds.values()).copied();
        // Three values show a pace.
        let paces = self.newest.values().filter_map(|newest| newest.history.as_ref()?.slow_pace());
        set.chain(paces.map(|pace| 3 * pace.longest as i32)).max().unwrap_or(0)
    }

    /// Call it before [`Self::note`] has heard of the same arrival.
    pub fn note_arrival(&mut self, key: &str, at: Timestamp, is_bound: bool) {
        let is_first_ever =
            !self.newest.contains_key(key) && self.forgotten_until == Timestamp::EPOCH;
        match self.oldest.get_mut(key) {
            Some(oldest) => *oldest = at.min(*oldest),
            None if is_first_ever && is_bound => self.note_none_before(key, at),
            None => {}
        }
        if let Some(trails) = self.further.trails.get_mut(key) {
            trails.retain(|trail| trail.last_at() < Some(at));
        }
    }

    pub fn none_before(&self, key: &str) -> Timestamp {
        self.oldest.get(key).copied().unwrap_or_default()
    }

    pub fn note_none_before(&mut self, key: &str, at: Timestamp) {
        self.oldest.insert(key.into(), at);
    }

    pub fn newest_at(&self, key: &str) -> Option<Timestamp> {
        self.newest.get(key).map(|newest| newest.sample.at)
    }

    /// The key's newest value, if its history is known.
    pub fn newest_history(&self, key: &str) -> Option<(Sample, &History)> {
        let newest = self.newest.get(key)?;
        Some((newest.sample, newest.history.as_ref()?))
    }

    pub fn note(&mut self, key: &str, sample: Sample, mut history: Option<History>) {
        match self.newest.get_mut(key) {
            Some(newest) if newest.sample.at <= sample.at => {
                // A sweep of late readings has not come as far as the device was heard.
                if let (Some(old), Some(new)) = (&newest.history, &mut history)
                    && newest.sample.at == sample.at
                    && old.device == new.device
                {
                    new.heard_after = new.heard_after.max(old.heard_after);
                }
                *newest = Newest { sample, history };
            }
            None if sample.at > self.forgotten_until => {
                self.newest.insert(key.into(), Newest { sample, history });
            }
            _ => {}
        }
    }

    /// The stored readings have shown that the key's newest value is older than was remembered,
    /// or that it has none.
    pub fn correct_newest(&mut self, key: &str, sample: Option<Sample>) {
        match sample {
            Some(sample) => self.newest.insert(key.into(), Newest { sample, history: None }),
            None => self.newest.remove(key),
        };
    }

    pub fn trails(&self, key: &str) -> &[Trail] {
        self.further.trails.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn note_trail(&mut self, key: &str, trail: Trail) {
        if (1..=LONGEST_TRAIL).contains(&trail.len()) {
            let trails = self.further.trails.entry(key.into()).or_default();
            let newest = trails.drain(..).max_by_key(Trail::last_at);
            trails.extend(newest.filter(|newest| newest.last_at() > trail.last_at()));
            trails.push(trail);
        }
    }

    /// The last value of `key` before `at`. One from before `since` is of no interest.
    pub fn before(&self, key: &str, at: Timestamp, since: Timestamp) -> Recall {
        match self.newest.get(key) {
            Some(newest) if newest.sample.at < at => Recall::Found(newest.sample),
            None if self.forgotten_until < since => Recall::Nothing,
            _ if self.oldest.get(key).is_some_and(|oldest| *oldest >= at) => Recall::Nothing,
            _ => Recall::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backfill_does_not_search_for_a_key_that_began_later() {
        let at = |second| Timestamp::YEAR_2000.plus_seconds(second);
        let mut memory =
            Memory { fresh_seconds: [("lab".into(), 900)].into(), ..Memory::default() };
        for second in [500, 300] {
            memory.note_arrival("lab", at(second), true);
            memory.note("lab", Sample { at: at(second), number: None }, None);
        }
        assert!(matches!(memory.before("lab", at(300), at(0)), Recall::Nothing));
        assert!(matches!(memory.before("lab", at(301), at(0)), Recall::Unknown));
    }

    #[test]
    fn a_stored_memory_still_opens() {
        let memory =
            Memory::unpack(&hex::decode("010101610a0101610400010161020c").unwrap()).unwrap();
        let key = || KeyName::from("a");
        let (newest, oldest) = (
            [(key(), Newest { sample: Sample { at: Timestamp(2), number: None }, history: None })]
                .into(),
            [(key(), Timestamp(1))].into(),
        );
        assert_eq!(
            memory,
            Memory {
                fresh_seconds: [(key(), 5)].into(),
                newest,
                oldest,
                forgotten_until: Timestamp(6),
                further: Further::default(),
                recent: Recent::default(),
            }
        );
    }

    #[test]
    fn a_stored_memory_of_meters_charges_and_corrections_still_opens() {
        let stored =
            hex::decode("01000000000101610a0101620001016101010000000000000040020401010602040801")
                .unwrap();
        let memory = Memory::unpack(&stored).unwrap();
        let (further, trail) = (&memory.further, &memory.trails("a")[0]);
        assert_eq!((further.meter_seconds["a"], further.charge_keys.contains("b")), (5, true));
        assert_eq!(
            (trail.len(), trail.last_at(), trail.has_earlier),
            (1, Some(Timestamp(2)), true)
        );
        let (from, to, ordered_at) = (Timestamp(1), Timestamp(2), Timestamp(4));
        assert_eq!(
            further.corrections,
            [Correction { configuration: 3, from, to, ordered_at, only_held: true }]
        );
        assert_eq!(memory.pack().unwrap(), stored);
    }

    #[test]
    fn a_forgotten_key_is_unknown_and_not_absent() {
        let sample =
            |second| Sample { at: Timestamp::YEAR_2000.plus_seconds(second), number: Some(1.0) };
        let mut memory = Memory::default();
        for second in 1..=3000 {
            memory.note(&format!("key {second}"), sample(second), None);
        }
        let mut memory = Memory::unpack(&memory.pack().unwrap()).unwrap();
        assert!(memory.newest.len() <= MAX_KEYS);

        // An older value that arrives late must not pass for the key's newest.
        memory.note("key 500", sample(400), None);
        let now = sample(4000).at;
        assert!(matches!(memory.before("key 500", now, sample(0).at), Recall::Unknown));
        assert!(matches!(memory.before("key 500", now, sample(2000).at), Recall::Nothing));
        assert!(matches!(memory.before("key 2999", now, sample(0).at), Recall::Found(_)));
    }
}
