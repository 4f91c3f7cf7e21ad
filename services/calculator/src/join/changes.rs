//! The two ways in which stored readings are revised: a user's edit, and a change of configuration.

use std::ops::Range;

use contracts::{ConfigurationKey, DeviceKey, KeyName, Timestamp};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::inputs::{ENTRY_DEVICE, MAX_FRESH_SECONDS, MAX_SILENCE_SECONDS};

/// The effect of an annotation, an entry or an import's removal. It is stored with its job, as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub range: Range<Timestamp>,
    /// The device whose readings in the range are removed.
    pub removes: Option<DeviceKey>,
    /// The keys whose values change. `None` is all.
    pub keys: Option<Vec<KeyName>>,
    /// How long after the range a value that is removed may have been fresh.
    pub reach_seconds: u32,
}

impl Edit {
    /// The edit for an exclusion that was added or deleted. The readings stay.
    pub fn of_exclusion(range: Range<Timestamp>) -> Self {
        Self { range, removes: None, keys: None, reach_seconds: 0 }
    }

    /// The edit that replaces what was entered for a time with that time's present entries.
    pub fn of_entries(at: Timestamp, values: &IndexMap<String, serde_json::Value>) -> Self {
        let range = at..Timestamp(at.0 + 1);
        let keys = Some(values.keys().map(KeyName::from).collect());
        Self { range, removes: Some(ENTRY_DEVICE), keys, reach_seconds: MAX_FRESH_SECONDS }
    }

    /// The edit that removes an import. `step_seconds` is the mean time between its readings.
    pub fn of_import(device: DeviceKey, range: Range<Timestamp>, step_seconds: u32) -> Self {
        let reach_seconds =
            step_seconds.saturating_mul(3).clamp(MAX_SILENCE_SECONDS, MAX_FRESH_SECONDS);
        Self { range, removes: Some(device), keys: None, reach_seconds }
    }
}

/// Puts a range of readings under another configuration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigChange {
    pub configuration: ConfigurationKey,
    pub from: Timestamp,
    pub to: Timestamp,
    pub ordered_at: Timestamp,
    /// Whether it leaves alone the readings that have a run.
    pub only_held: bool,
}

impl ConfigChange {
    /// Whether a reading takes the new configuration. One accepted after the order already has one at least as new.
    pub fn applies(
        &self,
        at: Timestamp,
        received_at: Timestamp,
        configuration: ConfigurationKey,
        is_held: bool,
    ) -> bool {
        let is_selected = if self.only_held {
            is_held && configuration < self.configuration
        } else {
            received_at <= self.ordered_at
        };
        is_selected && (self.from..self.to).contains(&at)
    }
}
