//! Tells whether a file was logged by exception, with a tag's value written only when it changed.

use std::collections::{BTreeMap, HashSet};

use jiff::tz::Offset;

use crate::DateOrder;
use crate::stamp::Stamp;

/// Fewer steps tell nothing about a tag's pace.
const FEWEST_STEPS: usize = 10;
/// Whether tags share their times is told from the first of them.
const TIMES_KEPT: usize = 2000;
/// Steps within this ratio are one polling interval with its jitter.
const SAME_STEP: f64 = 1.4;
/// A tag with this share of such steps is polled, whatever its gaps.
const POLLED_SHARE: f64 = 0.9;
/// A pause that is this many times as long as nine in ten of the steps is taken for an outage.
const OUTAGE_RATIO: f64 = 5.0;
/// In milliseconds. The calculator doubts a polled value that repeats for this long.
const STUCK: u64 = 2 * 3_600_000;
/// In milliseconds. No value holds through a longer pause, however it was logged.
const LONGEST_PAUSE: f64 = 12.0 * 3_600_000.0;
const SIZE_SCALE: f64 = 1.1;

/// The times and values of one tag, in the file's order.
#[derive(Default)]
pub struct TagHistory {
    times: HashSet<i64>,
    last_time: Option<i64>,
    last_step: Option<f64>,
    last_value: String,
    forward: usize,
    backward: usize,
    /// Steps as long as the one before.
    steady: usize,
    /// How many steps there are of each length, given as a power of [`SIZE_SCALE`].
    step_sizes: BTreeMap<i32, usize>,
    repeated_values: usize,
    changes_in_a_row: usize,
    /// Whether it has ever changed at many steps in a row, as a live signal does.
    was_moving: bool,
    /// For how many milliseconds its last value has been written again and again.
    repeated_for: u64,
    has_repeated_for_hours: bool,
}

/// In milliseconds. A wrong zone or date order spoils only the few steps from one day to the next.
fn rough_time(stamp: Stamp) -> Option<i64> {
    match stamp {
        Stamp::Absent => None,
        Stamp::Instant(instant) => Some(instant.0 / 1000),
        Stamp::Local(wall) => {
            let time = wall.read(DateOrder::Dmy).or_else(|| wall.read(DateOrder::Mdy))?;
            Some(Offset::UTC.to_timestamp(time).ok()?.as_millisecond())
        }
    }
}

impl TagHistory {
    pub fn add(&mut self, stamp: Stamp, value: &str) {
        let Some(time) = rough_time(stamp).filter(|time| Some(*time) != self.last_time) else {
            return;
        };
        if self.times.len() < TIMES_KEPT {
            self.times.insert(time);
        }
        if let Some(last) = self.last_time.replace(time) {
            let step = time.abs_diff(last) as f64;
            if step < LONGEST_PAUSE {
                *self.step_sizes.entry(step.log(SIZE_SCALE) as i32).or_default() += 1;
            }
            let is_steady = |before: f64| step.max(before) <= SAME_STEP * step.min(before);
            self.forward += usize::from(time > last);
            self.backward += usize::from(time < last);
            self.steady += usize::from(self.last_step.replace(step).is_some_and(is_steady));
            self.note_value(value, time.abs_diff(last));
        }
        value.clone_into(&mut self.last_value);
    }

    fn note_value(&mut self, value: &str, step: u64) {
        if value != self.last_value {
            self.changes_in_a_row += 1;
            self.was_moving |= self.changes_in_a_row >= FEWEST_STEPS;
            self.repeated_for = 0;
            return;
        }
        self.repeated_values += 1;
        self.changes_in_a_row = 0;
        self.repeated_for += step;
        let is_zero = !value.contains(|digit| ('1'..='9').contains(&digit));
        self.has_repeated_for_hours |= self.repeated_for >= STUCK && !is_zero;
    }

    /// Whether it has kept one pace for so long that its further rows need not be looked at.
    pub fn is_polled(&self) -> bool {
        self.steps() >= TIMES_KEPT && self.steady_share() >= POLLED_SHARE
    }

    fn steps(&self) -> usize {
        self.forward + self.backward
    }

    fn steady_share(&self) -> f64 {
        self.steady as f64 / self.steps().saturating_sub(1).max(1) as f64
    }

    /// Whether it is not plainly polled, as far as its steps tell.
    pub fn is_uneven(&self) -> bool {
        self.steps() > 1 && self.steady_share() < POLLED_SHARE
    }

    fn is_irregular(&self) -> bool {
        let is_in_order = 10 * self.forward.min(self.backward) <= self.steps();
        self.steps() >= FEWEST_STEPS && is_in_order && self.steady_share() < 0.5
    }

    /// A historian repeats a value that has stood for hours, so a few repeats are allowed.
    fn writes_changes(&self) -> bool {
        let is_in_order = 10 * self.forward.min(self.backward) <= self.steps();
        is_in_order && 10 * self.repeated_values <= self.steps()
    }

    fn has_outage(&self) -> bool {
        let mut steps_so_far = 0;
        let usual = self.step_sizes.iter().find(|(_, count)| {
            steps_so_far += **count;
            10 * steps_so_far >= 9 * self.steps()
        });
        let sizes = usual.zip(self.step_sizes.last_key_value());
        sizes.is_some_and(|((usual, _), (longest, _))| {
            SIZE_SCALE.powi(longest - usual) > OUTAGE_RATIO
        })
    }

    fn shares_times_with(&self, other: &Self) -> bool {
        let shared = self.times.intersection(&other.times).count();
        10 * shared >= 9 * self.times.len().max(other.times.len())
    }
}

/// For each tag, whether it was logged by exception.
pub fn logged_on_change(tags: &[&TagHistory]) -> Vec<bool> {
    // Only a polled value can be found to be stuck.
    let may_be_stuck = tags.iter().any(|tag| tag.was_moving && tag.has_repeated_for_hours);
    let is_irregular = |index: usize| {
        let tag = tags[index];
        let mut others = (0..tags.len())
            .filter(|other| *other != index && !tags[*other].times.is_empty())
            .peekable();
        let has_own_times =
            others.peek().is_some() && !others.any(|other| tag.shares_times_with(tags[other]));
        // Tags that are written together may also be polled at irregular times. Their values hold
        // until the next then too, unless that would bridge an outage.
        tag.is_irregular()
            && if has_own_times { tag.writes_changes() } else { !tag.has_outage() && !may_be_stuck }
    };
    let irregular: Vec<_> = (0..tags.len()).map(is_irregular).collect();
    // Among such tags, one that hardly changes, or changes at most scans, is logged alike.
    let count = irregular.iter().filter(|is_irregular| **is_irregular).count();
    let telling = tags.iter().filter(|tag| tag.steps() >= FEWEST_STEPS).count();
    let is_habit = count > 0 && 2 * count >= telling;
    let is_alike =
        |tag: &TagHistory| is_habit && tag.writes_changes() && tag.steady_share() < POLLED_SHARE;
    tags.iter().zip(irregular).map(|(tag, is_irregular)| is_irregular || is_alike(tag)).collect()
}
