//! What a user's correction changes in a group's stored readings, and so which runs it revises.

use std::ops::Range;

use contracts::{DeviceKey, KeyName, Timestamp};
use serde::{Deserialize, Serialize};

use crate::inputs::{ENTRY_DEVICE, MAX_FRESH_SECONDS, MAX_SILENCE_SECONDS};

/// Stored with its job, as JSON.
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
    /// The readings stay, and an annotation has begun or ceased to exclude some of them.
    pub fn of_exclusion(range: Range<Timestamp>) -> Self {
        Self { range, removes: None, keys: None, reach_seconds: 0 }
    }

    /// The entries of that time take the place of what was entered for it before.
    pub fn of_entries(at: Timestamp, keys: Vec<KeyName>) -> Self {
        let range = at..Timestamp(at.0 + 1);
        Self {
            range,
            removes: Some(ENTRY_DEVICE),
            keys: Some(keys),
            reach_seconds: MAX_FRESH_SECONDS,
        }
    }

    /// `step_seconds` is the mean time between the import's readings.
    pub fn of_import(device: DeviceKey, range: Range<Timestamp>, step_seconds: u32) -> Self {
        let reach_seconds =
            step_seconds.saturating_mul(3).clamp(MAX_SILENCE_SECONDS, MAX_FRESH_SECONDS);
        Self { range, removes: Some(device), keys: None, reach_seconds }
    }
}
