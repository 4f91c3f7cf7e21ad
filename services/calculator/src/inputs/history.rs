//! A summary of a key's recent values, which gives its pace and helps to judge the next value.
//!
//! It depends only on the raw values, and on a bounded number of them. So every order of arrival,
//! and every point from which readings are read again, gives the same history.

use contracts::{DeviceKey, Timestamp};
use serde::{Deserialize, Serialize};

use super::fault_codes::is_fault_code;
use super::pace::{INTERVALS, Pace};

/// How many values it takes to give the pace as of the last one, and as of the one before.
pub const SAMPLES: usize = INTERVALS + 2;
/// For how many quarters of an hour with values a flow's range is kept.
pub const QUARTERS: usize = 8;
const QUARTER_MICROSECONDS: i64 = 900_000_000;
/// A source with at most one longer interval is fast: the default maximum age covers its pauses.
const FAST_SECONDS: u32 = 100;

/// A key's value at some time. `number` is `None` for text that is not a number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub at: Timestamp,
    pub number: Option<f64>,
}

/// What a key is bound as, which decides what is kept of it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum KeyKind {
    #[default]
    Other,
    Flow,
    /// A meter's total, whose range is that of its increase per hour.
    Total,
}

/// The lowest and highest value of a quarter of an hour. Empty while `min` is above `max`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuarterRange {
    /// Quarters of an hour before the last value's.
    pub age: u32,
    pub min: f32,
    pub max: f32,
}

/// A key's history as of its last value. Times count from that value, which keeps the stored form small.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The device that sent the last value.
    pub device: DeviceKey,
    /// Microseconds until that device was last heard. Kept for a key that is sent on change.
    pub heard_after: i64,
    /// Microseconds since the value before, or 0.
    pub last_interval: i64,
    /// The seconds between the last values, newest first. 0 where there was no earlier value.
    intervals: [u32; SAMPLES - 1],
    /// A bit for each of the last values that differed from the one before, the newest lowest.
    changes: u8,
    pub plateau: Plateau,
    /// A flow's recent ranges, newest first.
    pub quarters: Vec<QuarterRange>,
}

/// The stretch of time for which a key has had its last value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plateau {
    pub microseconds: i64,
    /// The value before it, and the one before that.
    pub before: Option<f64>,
    pub second_before: Option<f32>,
    /// Whether nearly every value differed from the last until then, as a live signal's do.
    pub was_noisy: bool,
    /// Whether it came within a quarter of an hour of the value before.
    pub came_quickly: bool,
}

pub fn quarter_of(at: Timestamp) -> i64 {
    at.0 / QUARTER_MICROSECONDS
}

impl History {
    /// Adds `new`, which follows `last`.
    pub fn push(&mut self, last: Option<Sample>, new: Sample, device: DeviceKey, kind: KeyKind) {
        self.device = device;
        self.heard_after = 0;
        if let Some(last) = last {
            self.last_interval = new.at.0 - last.at.0;
            let seconds = (self.last_interval + 500_000) / 1_000_000;
            self.intervals.copy_within(..SAMPLES - 2, 1);
            self.intervals[0] = seconds.clamp(1, u32::MAX.into()) as u32;
            let has_changed = new.number != last.number;
            if has_changed {
                self.plateau = Plateau {
                    microseconds: 0,
                    before: last.number,
                    second_before: self.previous(last).map(|number| number as f32),
                    was_noisy: (self.changes & 0b1111).count_ones() >= 3,
                    came_quickly: self.last_interval <= QUARTER_MICROSECONDS,
                };
            } else {
                self.plateau.microseconds += self.last_interval;
            }
            self.changes = self.changes << 1 | u8::from(has_changed);
        }
        if kind != KeyKind::Other {
            self.widen_range(last, new, kind);
        }
    }

    fn widen_range(&mut self, last: Option<Sample>, new: Sample, kind: KeyKind) {
        let passed = last.map_or(1, |last| quarter_of(new.at) - quarter_of(last.at)) as u32;
        if passed > 0 || self.quarters.is_empty() {
            self.quarters.truncate(QUARTERS - 1);
            self.quarters.iter_mut().for_each(|quarter| quarter.age += passed);
            self.quarters.insert(0, QuarterRange { age: 0, min: f32::MAX, max: f32::MIN });
        }
        let number = match kind {
            KeyKind::Total => last
                .and_then(|last| Some((new.number? - last.number?) / new.at.hours_since(last.at)))
                .filter(|hourly| *hourly >= 0.0),
            _ => new.number,
        };
        let Some(number) = number else { return };
        let quarter = &mut self.quarters[0];
        let short = number as f32;
        if !(quarter.min..=quarter.max).contains(&short) && !is_fault_code(number) {
            quarter.min = quarter.min.min(short);
            quarter.max = quarter.max.max(short);
        }
    }

    /// The value before `last`.
    pub fn previous(&self, last: Sample) -> Option<f64> {
        match (self.last_interval, self.changes & 1) {
            (0, _) => None,
            (_, 0) => last.number,
            _ => self.plateau.before,
        }
    }

    pub fn pace(&self) -> Option<Pace> {
        Pace::of(std::array::from_fn(|index| self.intervals[index]))
    }

    /// The pace as of the value before the last.
    pub fn previous_pace(&self) -> Option<Pace> {
        Pace::of(std::array::from_fn(|index| self.intervals[index + 1]))
    }

    /// The pace, unless the source is so fast that the default age covers it. Most are.
    pub fn slow_pace(&self) -> Option<Pace> {
        let slow = self.intervals[..INTERVALS].iter().filter(|seconds| **seconds > FAST_SECONDS);
        if slow.count() < 2 { None } else { self.pace() }
    }

    /// Whether the key has had at least this many values before the last.
    pub fn has_earlier(&self, values: usize) -> bool {
        self.intervals[values - 1] > 0
    }

    /// Whether the last value was sent at least four times in a row, over at least `seconds`.
    pub fn has_repeated_for(&self, seconds: i64) -> bool {
        self.plateau.microseconds >= seconds * 1_000_000
            && self.changes & 0b111 == 0
            && self.has_earlier(3)
    }

    /// Whether it has changed more than once among its last values.
    pub fn is_changing(&self) -> bool {
        self.changes.count_ones() >= 2
    }

    /// Whether a value at `at` is among the last few, which end with `last`.
    pub fn has_among_last(&self, last: Sample, at: Timestamp) -> bool {
        // Each interval was rounded.
        let seconds: i64 = self.intervals.iter().map(|seconds| i64::from(*seconds) + 1).sum();
        !self.has_earlier(SAMPLES - 1) || at >= last.at.minus_seconds(seconds)
    }

    /// Whether a value at `at` affects the flow's range, which ends with `last`.
    pub fn has_in_range(&self, last: Sample, at: Timestamp) -> bool {
        // A total's last value before a quarter gives that quarter's first increase.
        let Some(oldest) = self.quarters.last() else { return false };
        self.quarters.len() < QUARTERS
            || quarter_of(at) + 1 >= quarter_of(last.at) - i64::from(oldest.age)
    }
}
