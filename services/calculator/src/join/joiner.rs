//! The join: takes a group's moments in time order, and carries forward what the next run needs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use contracts::{
    BATCH_KEY, ConfigurationKey, DeviceKey, KeyIndex, KeyName, Series, Stated, Timestamp, Value,
};
use domain::Sampling;

use super::GroupState;
use crate::inputs::{
    CompiledConfig, Exclusions, KeyBindings, KeyKind, Keys, Moment, Sample, Track,
};

const MAX_BATCH_CHARS: usize = 200;

#[derive(Default)]
pub struct Join {
    pub keys: Keys,
    /// The track of each key, by its index in `keys`.
    pub tracks: Vec<Track>,
    pub batch_key: Option<KeyIndex>,
    /// The name of the batch in the kiln: the latest value of `batch_key`.
    pub batch: String,
    pub exclusions: Exclusions,
    /// The device that sent each import. Needed only for keys that are sent on change.
    pub import_devices: HashMap<DeviceKey, DeviceKey>,
    pub has_keys_sent_on_change: bool,
    pub(super) bindings: HashMap<ConfigurationKey, KeyBindings>,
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
    pub fn config(&self, key: ConfigurationKey) -> Option<&CompiledConfig> {
        self.bindings.get(&key).map(|bindings| &*bindings.config)
    }

    pub fn configs(&self) -> impl Iterator<Item = &CompiledConfig> {
        self.bindings.values().map(|bindings| &*bindings.config)
    }

    /// Whether the configuration has no dataset, so that its readings are held: stored without a run.
    pub fn is_held(&self, configuration: ConfigurationKey) -> bool {
        self.config(configuration).is_some_and(|config| config.constants.is_none())
    }

    pub fn add_config(&mut self, key: ConfigurationKey, config: Arc<CompiledConfig>) {
        for (_, key, earlier) in &config.earlier {
            self.bindings.entry(*key).or_insert_with(|| KeyBindings::new(earlier.clone()));
        }
        self.bindings.insert(key, KeyBindings::new(config));
    }

    /// The other meters that feed the same input as `key`, whose values shorten their steps.
    pub fn sibling_meters(&self, key: KeyIndex) -> impl Iterator<Item = KeyIndex> {
        self.bindings.values().flat_map(move |bindings| bindings.sibling_meters(key))
    }

    /// The device itself, or the one that sent an import.
    pub fn real_device(&self, device: DeviceKey) -> DeviceKey {
        self.import_devices.get(&device).copied().unwrap_or(device)
    }

    /// The keys that are sent on change, and stay fresh while that device is heard.
    pub fn keys_refreshed_by(&self, device: DeviceKey) -> impl Iterator<Item = KeyIndex> {
        let tracks = (0..).zip(&self.tracks).take_while(|_| self.has_keys_sent_on_change);
        let refreshed = tracks.filter(move |(_, track)| {
            track.is_sent_on_change
                && self.real_device(track.history.device) == self.real_device(device)
        });
        refreshed.map(|(key, _)| key)
    }

    /// The time of the oldest value that a run from `from` on may use.
    pub fn oldest_in_use(&self, from: Timestamp) -> Timestamp {
        let in_use =
            |track: &&Track| track.stale_after() >= Some(from) || track.meter_seconds.is_some();
        let times = self.tracks.iter().filter(in_use).filter_map(|track| {
            Some(track.latest?.at.minus_seconds(track.meter_seconds.unwrap_or(0)))
        });
        times.fold(from, Timestamp::min)
    }

    /// Creates the tracks and sources of new keys. Call it after adding keys or configurations, before the next moment.
    pub fn bind_keys(&mut self, state: &GroupState) {
        self.tracks.reserve(self.keys.len() - self.tracks.len());
        for (key, name) in self.keys.after(self.tracks.len()) {
            let longest = |seconds: &BTreeMap<KeyName, i32>| {
                if !name.ends_with('}') {
                    return seconds.get(name).copied();
                }
                let matching =
                    seconds.iter().filter(|(from, _)| Series::matches_binding(from, name));
                matching.map(|(_, seconds)| *seconds).max()
            };
            self.batch_key = self.batch_key.or((name == BATCH_KEY).then_some(key));
            let is_among = |keys: &BTreeSet<KeyName>| {
                keys.iter().any(|from| Series::matches_binding(from, name))
            };
            let meter_seconds = longest(&state.part2.meter_seconds);
            let stated = Series::of(name).stated(Stated::Sampling).and_then(Sampling::named);
            let is_sent_on_change =
                stated == Some(Sampling::OnChange) || is_among(&state.part3.keys_sent_on_change);
            self.has_keys_sent_on_change |= is_sent_on_change;
            self.tracks.push(Track {
                fresh_seconds: longest(&state.fresh_seconds),
                meter_seconds,
                kind: match meter_seconds {
                    Some(_) => KeyKind::Total,
                    None if is_among(&state.part3.flow_keys) => KeyKind::Flow,
                    None => KeyKind::Other,
                },
                is_sent_on_change,
                is_charge: is_among(&state.part2.charge_keys),
                ..Track::default()
            });
        }
        self.bindings.values_mut().for_each(|bindings| bindings.extend(&self.keys));
    }

    /// Whether a device's `batch` says what is in the kiln: it does alone, and beside a value of the
    /// running kiln. A lab's or a weighbridge's only labels their own values.
    pub fn sets_current_batch(&self, moment: &Moment, device: DeviceKey) -> bool {
        let others = moment.values_of(device).filter(|(key, _)| Some(*key) != self.batch_key);
        let mut others = others.map(|(key, _)| &self.tracks[*key as usize]).peekable();
        others.peek().is_none()
            || others.any(|track| track.fresh_seconds.is_some() && !track.is_charge)
    }

    /// The moment's value of `batch` that says what is in the kiln, if it has one.
    pub fn current_batch<'a>(&self, moment: &'a Moment) -> Option<&'a Value> {
        let mut batches = moment.sent().filter(|(_, (key, _))| Some(*key) == self.batch_key);
        let (_, (_, value)) =
            batches.rfind(|(device, _)| self.sets_current_batch(moment, *device))?;
        Some(value)
    }

    /// Carries the moment's values forward.
    pub fn take(&mut self, moment: &Moment) {
        // Backwards, since of two devices' values for one time only the one that wins counts.
        for (device, (key, value)) in moment.sent().rev() {
            if self.tracks[*key as usize].latest.is_some_and(|latest| latest.at == moment.at) {
                continue;
            }
            if Some(*key) == self.batch_key {
                if !self.sets_current_batch(moment, device) {
                    continue;
                }
                self.batch = batch_name(value);
            }
            let track = &mut self.tracks[*key as usize];
            track.push(Sample { at: moment.at, number: value.number() }, device);
            if let Some((seconds, total)) = track.meter_seconds.zip(value.number()) {
                track.meter.push(moment.at, total, seconds);
            }
        }
        if self.has_keys_sent_on_change {
            let keys = moment.reading_devices().flat_map(|device| self.keys_refreshed_by(device));
            for key in keys.collect::<Vec<_>>() {
                self.tracks[key as usize].mark_heard(moment.at);
            }
        }
    }
}
