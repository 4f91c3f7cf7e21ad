//! Walks a group's moments in time order and carries forward what the next run needs. No I/O.

use std::collections::HashMap;
use std::sync::Arc;

use contracts::{
    BATCH_KEY, ConfigurationKey, DeviceKey, KeyIndex, KeyName, RunBody, Series, Timestamp, Value,
};

use crate::memory::{Memory, Sample};
use crate::meter::Trail;
use crate::moment::{Keys, Moment};
use crate::plan::Plan;
use crate::run;
use crate::wiring::Wiring;

const MAX_BATCH_CHARS: usize = 200;

/// What is known of one key as of the moment reached.
#[derive(Default)]
pub struct Track {
    pub latest: Option<Sample>,
    /// How long a value stays fresh, if any binding reads the key.
    pub fresh_seconds: Option<i32>,
    /// How far back a counter looks, if one reads the key.
    pub meter_seconds: Option<i32>,
    pub trail: Trail,
    /// The time of the key's last value in all the stored history.
    pub newest_at: Option<Timestamp>,
    is_charge: bool,
}

#[derive(Default)]
pub struct Join {
    pub keys: Keys,
    /// By key.
    pub tracks: Vec<Track>,
    pub batch_key: Option<KeyIndex>,
    /// The text of that key's latest value.
    pub batch: String,
    wirings: HashMap<ConfigurationKey, Wiring>,
}

pub fn batch_name(value: &Value) -> String {
    match value {
        Value::Number(number) => number.to_string(),
        Value::Text(text) => {
            text.trim().chars().filter(|c| *c != '\0').take(MAX_BATCH_CHARS).collect()
        }
    }
}

impl Join {
    pub fn plan(&self, key: ConfigurationKey) -> Option<&Plan> {
        self.wirings.get(&key).map(|wiring| &*wiring.plan)
    }

    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.wirings.values().map(|wiring| &*wiring.plan)
    }

    pub fn add_plan(&mut self, key: ConfigurationKey, plan: Arc<Plan>) {
        self.wirings.insert(key, Wiring::new(plan));
    }

    /// Call it after adding keys or plans, and before the next moment.
    pub fn wire(&mut self, memory: &Memory) {
        self.tracks.reserve(self.keys.len() - self.tracks.len());
        for (key, name) in self.keys.after(self.tracks.len()) {
            let longest = |seconds: &std::collections::BTreeMap<KeyName, i32>| {
                if !name.ends_with('}') {
                    return seconds.get(name).copied();
                }
                seconds
                    .iter()
                    .filter(|(from, _)| Series::names(from, name))
                    .map(|(_, seconds)| *seconds)
                    .max()
            };
            self.batch_key = self.batch_key.or((name == BATCH_KEY).then_some(key));
            self.tracks.push(Track {
                fresh_seconds: longest(&memory.fresh_seconds),
                meter_seconds: longest(&memory.further.meter_seconds),
                is_charge: memory.further.charge_keys.iter().any(|from| Series::names(from, name)),
                ..Track::default()
            });
        }
        self.wirings.values_mut().for_each(|wiring| wiring.extend(&self.keys));
    }

    /// Whether a device's `batch` says what is in the kiln: it does alone, and beside a value of the
    /// running kiln. A lab's or a weighbridge's only says which batch their values are of.
    pub fn speaks_for_kiln(&self, moment: &Moment, device: DeviceKey) -> bool {
        let others = moment.values_of(device).filter(|(key, _)| Some(*key) != self.batch_key);
        let mut others = others.map(|(key, _)| &self.tracks[*key as usize]).peekable();
        others.peek().is_none()
            || others.any(|track| track.fresh_seconds.is_some() && !track.is_charge)
    }

    /// The moment's values in the order in which they win, with only a `batch` that counts.
    pub fn values<'a>(&self, moment: &'a Moment) -> impl Iterator<Item = &'a (KeyIndex, Value)> {
        let counts = |(device, (key, _)): &(DeviceKey, &(KeyIndex, Value))| {
            Some(*key) != self.batch_key || self.speaks_for_kiln(moment, *device)
        };
        moment.sent().filter(counts).map(|(_, pair)| pair)
    }

    pub fn take(&mut self, moment: &Moment) {
        let mut has_totals = false;
        for (device, (key, value)) in moment.sent() {
            if Some(*key) == self.batch_key {
                if !self.speaks_for_kiln(moment, device) {
                    continue;
                }
                self.batch = batch_name(value);
            }
            let track = &mut self.tracks[*key as usize];
            track.latest = Some(Sample { at: moment.at, number: value.number() });
            has_totals |= track.meter_seconds.is_some();
        }
        // Of two devices' totals for one time, only the one that won.
        for track in self.tracks.iter_mut().filter(|_| has_totals) {
            if let (Some(seconds), Some(Sample { at, number: Some(total) })) =
                (track.meter_seconds, track.latest)
                && at == moment.at
            {
                track.trail.push(at, total, seconds);
            }
        }
    }

    /// The run of the moment that was taken last. A detached group has none.
    pub fn run(&mut self, moment: &Moment) -> Option<RunBody> {
        let wiring = &self.wirings[&moment.configuration];
        let mut draft = run::Draft::measured(moment.at, wiring, &mut self.tracks)?;
        if wiring.plan.in_batches {
            draft.place_in_batch(moment, wiring, self);
        }
        Some(draft.finish(&wiring.plan))
    }
}
