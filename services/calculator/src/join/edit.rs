//! What a user's correction changes in a group's stored readings, and so which runs it revises.

use std::ops::Range;

use contracts::{DeviceKey, KeyName, Timestamp};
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
    pub fn of_entries(at: Timestamp, keys: Vec<KeyName>) -> Self {
        let range = at..Timestamp(at.0 + 1);
        Self {
            range,
            removes: Some(ENTRY_DEVICE),
            keys: Some(keys),
            reach_seconds: MAX_FRESH_SECONDS,
        }
    }

    /// The edit that removes an import. `step_seconds` is the mean time between its readings.
    pub fn of_import(device: DeviceKey, range: Range<Timestamp>, step_seconds: u32) -> Self {
        let reach_seconds =
            step_seconds.saturating_mul(3).clamp(MAX_SILENCE_SECONDS, MAX_FRESH_SECONDS);
        Self { range, removes: Some(device), keys: None, reach_seconds }
    }
}
