//! What the calculator remembers of a group beside its readings, so that a new reading needs no
//! search through old ones, however slow or dead one of the sources is.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use contracts::{BATCH_KEY, KeyName, Series, Timestamp};
use serde::{Deserialize, Serialize};
use thermo::CHARGE;

use crate::correction::Correction;
use crate::meter::Trail;
use crate::plan::Plan;

const FORMAT: u8 = 1;
/// A device that invents keys must not make the memory grow without end.
const MAX_KEYS: usize = 2000;
/// A longer trail is of a meter that moves, whose last totals are quickly read again.
const LONGEST_TRAIL: usize = 64;
const MAX_CORRECTIONS: usize = 16;

/// A key's value at some time. `None` is text that is not a number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub at: Timestamp,
    pub number: Option<f64>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The longest that any configuration of the group, past or present, lets each `from` stay fresh.
    pub fresh_seconds: BTreeMap<KeyName, i32>,
    newest: BTreeMap<KeyName, Sample>,
    /// For some keys, a time before which they have no value.
    oldest: BTreeMap<KeyName, Timestamp>,
    /// A key that is not in `newest` has no value after this.
    forgotten_until: Timestamp,
    /// Packed behind the rest only where there is any, since most groups have none.
    #[serde(skip)]
    pub further: Further,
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
        Ok(match postcard::take_from_bytes(rest)? {
            (memory, []) => memory,
            (memory, rest) => Self { further: postcard::from_bytes(rest)?, ..memory },
        })
    }

    pub fn pack(mut self) -> anyhow::Result<Vec<u8>> {
        if self.newest.len() > MAX_KEYS {
            let mut times: Vec<_> = self.newest.values().map(|sample| sample.at).collect();
            let cut = *times.select_nth_unstable(self.newest.len() - MAX_KEYS).1;
            self.newest.retain(|_, sample| sample.at > cut);
            self.forgotten_until = cut;
            self.further.trails.retain(|key, _| self.newest.contains_key(key));
            self.further.floors.retain(|key, _| self.newest.contains_key(key));
            self.oldest.retain(|key, _| self.newest.contains_key(key));
        }
        let bytes = postcard::to_extend(&(FORMAT, &self), Vec::with_capacity(640))?;
        if self.further == Further::default() {
            return Ok(bytes);
        }
        Ok(postcard::to_extend(&self.further, bytes)?)
    }

    pub fn note_bindings(&mut self, plan: &Plan) {
        let lengthen = |longest: &mut BTreeMap<KeyName, i32>, key: &str, seconds: i32| {
            if longest.get(key).is_none_or(|longest| *longest < seconds) {
                longest.insert(key.into(), seconds);
            }
        };
        for binding in &plan.bound {
            for key in &binding.keys {
                lengthen(&mut self.fresh_seconds, key, binding.max_age_seconds);
                if let Some(counter) = binding.counter {
                    lengthen(
                        &mut self.further.meter_seconds,
                        key,
                        counter.window() + binding.max_age_seconds,
                    );
                }
                if plan.in_batches && CHARGE.contains(binding.input) {
                    self.further.charge_keys.insert(key.clone());
                }
            }
        }
        if plan.in_batches {
            lengthen(&mut self.fresh_seconds, BATCH_KEY, plan.max_age_seconds);
        }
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
        self.fresh_seconds
            .values()
            .chain(self.further.meter_seconds.values())
            .copied()
            .max()
            .unwrap_or(0)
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
        self.newest.get(key).map(|newest| newest.at)
    }

    pub fn note(&mut self, key: &str, sample: Sample) {
        match self.newest.get_mut(key) {
            Some(newest) if newest.at <= sample.at => *newest = sample,
            None if sample.at > self.forgotten_until => {
                self.newest.insert(key.into(), sample);
            }
            _ => {}
        }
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
            Some(newest) if newest.at < at => Recall::Found(*newest),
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
            memory.note("lab", Sample { at: at(second), number: None });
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
            [(key(), Sample { at: Timestamp(2), number: None })].into(),
            [(key(), Timestamp(1))].into(),
        );
        assert_eq!(
            memory,
            Memory {
                fresh_seconds: [(key(), 5)].into(),
                newest,
                oldest,
                forgotten_until: Timestamp(6),
                further: Further::default()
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
            memory.note(&format!("key {second}"), sample(second));
        }
        let mut memory = Memory::unpack(&memory.pack().unwrap()).unwrap();
        assert!(memory.newest.len() <= MAX_KEYS);

        // An older value that arrives late must not pass for the key's newest.
        memory.note("key 500", sample(400));
        let now = sample(4000).at;
        assert!(matches!(memory.before("key 500", now, sample(0).at), Recall::Unknown));
        assert!(matches!(memory.before("key 500", now, sample(2000).at), Recall::Nothing));
        assert!(matches!(memory.before("key 2999", now, sample(0).at), Recall::Found(_)));
    }
}
