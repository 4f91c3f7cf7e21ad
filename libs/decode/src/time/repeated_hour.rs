//! The hour that occurs twice when the clocks go back.

use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

/// The offsets of its first and its second passage, if the time lies in one.
pub fn offsets(time: DateTime, zone: &TimeZone) -> Option<(Offset, Offset)> {
    match zone.to_ambiguous_timestamp(time).offset() {
        AmbiguousOffset::Fold { before, after } => Some((before, after)),
        _ => None,
    }
}

pub fn is_shared(one: Option<DateTime>, other: Option<DateTime>, zone: &TimeZone) -> bool {
    one.zip(other).is_some_and(|(one, other)| {
        offsets(one, zone).is_some()
            && offsets(other, zone).is_some()
            && one.duration_since(other).as_hours().abs() < 24
    })
}

/// The position of the first row after the clock stepped back, if one step alone can be that.
/// `times` are consecutive rows of a fold that lasts `seconds`, with the rows around them.
///
/// A repeated or a swapped row steps back too. It is the clock where the rows then keep their
/// usual pace, or where the step is far beyond that pace.
pub fn turn(times: &[DateTime], ascending: bool, seconds: i64) -> Option<usize> {
    let sign = if ascending { 1.0 } else { -1.0 };
    let steps: Vec<_> =
        times.windows(2).map(|pair| sign * pair[1].duration_since(pair[0]).as_secs_f64()).collect();
    let mut forward: Vec<_> = steps.iter().copied().filter(|step| *step > 0.0).collect();
    forward.sort_by(f64::total_cmp);
    let pace = *forward.get(forward.len().checked_sub(1)? / 2)?;
    let is_turn =
        |step: f64| step <= 0.0 && (seconds as f64 + step <= 1.5 * pace || -step >= 3.0 * pace);
    let mut turns = (1..).zip(&steps).filter(|(_, step)| is_turn(**step));
    turns.next().filter(|_| turns.next().is_none()).map(|(row, _)| row)
}
