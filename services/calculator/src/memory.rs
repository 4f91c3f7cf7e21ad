//! What the calculator remembers of a group beside its readings, so that a new reading needs no
//! search through old ones, however slow or dead one of the sources is.

use std::collections::BTreeMap;

use anyhow::ensure;
use contracts::{BoundInput, Timestamp};
use serde::{Deserialize, Serialize};

const FORMAT: u8 = 1;
/// A device that invents keys must not make the memory grow without end.
const MAX_KEYS: usize = 2000;

/// A key's value at some time. `None` is text that is not a number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub at: Timestamp,
    pub number: Option<f64>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The longest that any configuration of the group, past or present, lets each key stay fresh.
    pub fresh_seconds: BTreeMap<String, i32>,
    newest: BTreeMap<String, Sample>,
    /// The first time of each key that has been bound since it first came.
    oldest: BTreeMap<String, Timestamp>,
    /// A key that is not in `newest` has no value after this.
    forgotten_until: Timestamp,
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
        Ok(postcard::from_bytes(rest)?)
    }

    pub fn pack(mut self) -> anyhow::Result<Vec<u8>> {
        if self.newest.len() > MAX_KEYS {
            let mut times: Vec<_> = self.newest.values().map(|sample| sample.at).collect();
            let cut = *times.select_nth_unstable(self.newest.len() - MAX_KEYS).1;
            self.newest.retain(|_, sample| sample.at > cut);
            self.forgotten_until = cut;
        }
        Ok(postcard::to_stdvec(&(FORMAT, &self))?)
    }

    pub fn note_bindings(&mut self, bound: &[BoundInput]) {
        for binding in bound {
            for key in &binding.keys {
                if self
                    .fresh_seconds
                    .get(key)
                    .is_none_or(|longest| *longest < binding.max_age_seconds)
                {
                    self.fresh_seconds.insert(key.clone(), binding.max_age_seconds);
                }
            }
        }
    }

    /// Call it before [`Self::note`] has heard of the same arrival.
    pub fn note_arrival(&mut self, key: &str, at: Timestamp) {
        let is_first_ever =
            !self.newest.contains_key(key) && self.forgotten_until == Timestamp::EPOCH;
        match self.oldest.get_mut(key) {
            Some(oldest) => *oldest = at.min(*oldest),
            None if is_first_ever && self.fresh_seconds.contains_key(key) => {
                self.oldest.insert(key.to_owned(), at);
            }
            None => {}
        }
    }

    pub fn note(&mut self, key: &str, sample: Sample) {
        match self.newest.get_mut(key) {
            Some(newest) if newest.at <= sample.at => *newest = sample,
            None if sample.at > self.forgotten_until => {
                self.newest.insert(key.to_owned(), sample);
            }
            _ => {}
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
            Memory { fresh_seconds: [("lab".to_owned(), 900)].into(), ..Memory::default() };
        for second in [500, 300] {
            memory.note_arrival("lab", at(second));
            memory.note("lab", Sample { at: at(second), number: None });
        }
        assert!(matches!(memory.before("lab", at(300), at(0)), Recall::Nothing));
        assert!(matches!(memory.before("lab", at(301), at(0)), Recall::Unknown));
    }

    #[test]
    fn a_stored_memory_still_opens() {
        let memory =
            Memory::unpack(&hex::decode("010101610a0101610400010161020c").unwrap()).unwrap();
        let key = || "a".to_owned();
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
                forgotten_until: Timestamp(6)
            }
        );
    }

    #[test]
    fn a_forgotten_key_is_unknown_and_not_absent() {
        let sample =
            |second| Sample { at: Timestamp::YEAR_2000.plus_seconds(second), number: Some(1.0) };
        let mut memory = Memory::default();
        (1..=3000).for_each(|second| memory.note(&format!("key {second}"), sample(second)));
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
