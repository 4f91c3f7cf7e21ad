//! Ranges of time, and the span for which a run holds.

use contracts::Timestamp;
use domain::Hold;

pub type TimeRange = std::ops::Range<Timestamp>;

pub fn share_of(part: &TimeRange, whole: &TimeRange) -> f64 {
    (part.end.0 - part.start.0) as f64 / (whole.end.0 - whole.start.0) as f64
}

/// The parts of `range` that lie in none of `covered`, which must be sorted by their starts.
pub fn uncovered(range: &TimeRange, covered: &[TimeRange]) -> Vec<TimeRange> {
    let mut gaps = Vec::new();
    let mut at = range.start;
    for covered in covered.iter().take_while(|covered| covered.start < range.end) {
        gaps.extend((at < covered.start).then_some(at..covered.start));
        at = at.max(covered.end);
    }
    gaps.extend((at < range.end).then_some(at..range.end));
    gaps
}

/// How many later runs are read for a source's pace, which its first values do not show yet.
pub const LOOK_AHEAD: usize = 16;

pub struct RunTiming {
    pub at: Timestamp,
    pub hold: Hold,
    pub knows_bought: bool,
}

/// The span for which a run holds. `later` gives the holds of the runs that follow, the first of
/// which is at `next_at`. It is called only if the run is slow, or is followed by a gap.
pub fn of(
    run: &RunTiming,
    previous_end: Timestamp,
    next_at: Option<Timestamp>,
    later: impl FnOnce() -> Vec<Option<Hold>>,
) -> TimeRange {
    let RunTiming { at, hold, knows_bought } = *run;
    if hold.is_inside_span {
        let start = if previous_end == Timestamp::EPOCH { at } else { previous_end };
        return start..start;
    }
    let reaches_next = |seconds: u32| next_at.is_some_and(|next| next <= at.plus_seconds(seconds));
    let holds_until_next = hold.back.is_none() && knows_bought && reaches_next(hold.until_next);
    if let Some(next) = next_at.filter(|_| holds_until_next) {
        return at..next;
    }
    let later = later();
    let next_back = later.first().and_then(|next| next.as_ref()?.back);
    let Some(back) = hold.back else {
        // A meter's first total knows nothing of the time that its second will cover.
        if !knows_bought && next_back.is_some_and(reaches_next) {
            return at..at;
        }
        let has_this_pace = |hold: &Hold| {
            reaches_next(hold.until_next.min(2 * hold.before_gap))
                && !reaches_next(hold.before_gap / 2)
        };
        let is_bridged = reaches_next(hold.until_next) || later.iter().flatten().any(has_this_pace);
        let alone = at.plus_seconds(hold.before_gap);
        return at..next_at.filter(|_| is_bridged).unwrap_or(alone);
    };
    let back = if back > 0 { back } else { next_back.unwrap_or(0) };
    let start = at.minus_seconds(back).clamp(previous_end.min(at), at);
    // The span is kept in whole seconds, and must not leave a sliver uncovered.
    let start = if start <= previous_end.plus_seconds(1) { previous_end.min(at) } else { start };
    let next_is_inside =
        later.first().is_some_and(|next| next.is_some_and(|next| next.is_inside_span));
    let next_looks_ahead = next_back.is_none() && !next_is_inside;
    start..next_at.filter(|_| next_looks_ahead && reaches_next(hold.until_next)).unwrap_or(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAST: Hold = Hold { until_next: 300, before_gap: 300, back: None, is_inside_span: false };
    const HOURLY: Hold =
        Hold { until_next: 5400, before_gap: 3600, back: None, is_inside_span: false };

    /// Each run is its minute and its hold. The spans are in minutes.
    fn spans(runs: &[(i64, Hold)]) -> Vec<(i64, i64)> {
        let time = |minute: i64| Timestamp::YEAR_2000.plus_seconds(60 * minute);
        let minute = |at: Timestamp| (at.0 - time(0).0) / 60_000_000;
        let mut previous_end = Timestamp::EPOCH;
        let span = |(index, (at, hold)): (usize, &(i64, Hold))| {
            let later = &runs[index + 1..];
            let run = RunTiming { at: time(*at), hold: *hold, knows_bought: true };
            let holds = || later.iter().map(|(_, hold)| Some(*hold)).collect();
            let span = of(&run, previous_end, later.first().map(|(at, _)| time(*at)), holds);
            previous_end = span.end;
            (minute(span.start), minute(span.end))
        };
        runs.iter().enumerate().map(span).collect()
    }

    #[test]
    fn hourly_rows_hold_for_an_hour_from_the_first_and_a_gap_stays() {
        let runs = [(0, FAST), (60, FAST), (120, HOURLY), (900, HOURLY), (965, HOURLY)];
        assert_eq!(spans(&runs), [(0, 60), (60, 120), (120, 180), (900, 965), (965, 1025)]);
    }

    #[test]
    fn a_pause_of_a_fast_source_is_not_bridged_by_a_slower_one_after_it() {
        let daily =
            Hold { until_next: 129_600, before_gap: 86_400, back: None, is_inside_span: false };
        assert_eq!(spans(&[(0, FAST), (1, FAST), (60, daily)]), [(0, 1), (1, 6), (60, 1500)]);
    }

    #[test]
    fn a_mean_that_ends_its_hour_stands_for_the_hour_before() {
        let ending = |back| Hold { back: Some(back), ..HOURLY };
        let runs = [(60, ending(0)), (120, ending(3600)), (600, ending(3600))];
        assert_eq!(spans(&runs), [(0, 60), (60, 120), (540, 600)]);
        let inside = Hold { is_inside_span: true, ..HOURLY };
        let runs = [(60, ending(3600)), (100, inside), (120, ending(3600))];
        assert_eq!(spans(&runs), [(0, 60), (60, 60), (60, 120)]);
    }
}
