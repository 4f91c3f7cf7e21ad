//! Tells apart the two passes of the hour that occurs twice when the clocks go back.

use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

/// Returns the offsets of the first and the second pass, if `time` occurs twice.
pub fn offsets(time: DateTime, zone: &TimeZone) -> Option<(Offset, Offset)> {
    match zone.to_ambiguous_timestamp(time).offset() {
        AmbiguousOffset::Fold { before, after } => Some((before, after)),
        _ => None,
    }
}

/// Whether both times lie in the same repeated hour.
pub fn contains_both(one: Option<DateTime>, other: Option<DateTime>, zone: &TimeZone) -> bool {
    one.zip(other).is_some_and(|(one, other)| {
        offsets(one, zone).is_some()
            && offsets(other, zone).is_some()
            && one.duration_since(other).as_hours().abs() < 24
    })
}

/// Finds the first row after the clock stepped back, if exactly one step can be that. `times` are
/// consecutive rows of a repeated span of `seconds`, with the rows around them.
///
/// A repeated or a swapped row steps back too. It is the clock if the rows then keep their usual
/// interval, or if the step is far longer than that.
pub fn step_back(times: &[DateTime], ascending: bool, seconds: i64) -> Option<usize> {
    let sign = if ascending { 1.0 } else { -1.0 };
    let steps: Vec<_> =
        times.windows(2).map(|pair| sign * pair[1].duration_since(pair[0]).as_secs_f64()).collect();
    let mut forward: Vec<_> = steps.iter().copied().filter(|step| *step > 0.0).collect();
    forward.sort_by(f64::total_cmp);
    let interval = *forward.get(forward.len().checked_sub(1)? / 2)?;
    let is_step_back = |step: f64| {
        step <= 0.0 && (seconds as f64 + step <= 1.5 * interval || -step >= 3.0 * interval)
    };
    let mut steps_back = (1..).zip(&steps).filter(|(_, step)| is_step_back(**step));
    steps_back.next().filter(|_| steps_back.next().is_none()).map(|(row, _)| row)
}
