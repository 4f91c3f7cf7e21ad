//! The schedule on which a failed delivery is tried again.

use std::time::Duration;

use contracts::Timestamp;
use platform::RetryPolicy;

use crate::model::{Medium, Status};

/// After the quick retries a delivery is `waiting`, and is tried again after these pauses.
const MINUTES_FOR_PEOPLE: &[u64] = &[30, 30, 30];
/// A program still wants an event after a weekend's outage, as Standard Webhooks has it.
const MINUTES_FOR_PROGRAMS: &[u64] = &[30, 30, 30, 120, 300, 600, 840, 1200, 1440];
const SLOW_RETRY: Duration = Duration::from_secs(30 * 60);
const QUICK_RETRIES: u32 = 3;
pub const MAX_WAIT_SECONDS: i64 = 86_400;

pub fn is_too_old(medium: Medium, created_at: Timestamp, at: Timestamp) -> bool {
    let days = if medium == Medium::Machine { 4 } else { 1 };
    at >= created_at.plus_seconds(days * MAX_WAIT_SECONDS)
}

/// The status and due time of a delivery whose `attempts`-th attempt has failed for a transient cause.
pub fn next(
    medium: Medium,
    attempts: i32,
    created_at: Timestamp,
    now: Timestamp,
    retry_after_seconds: Option<i64>,
) -> (Status, Option<Timestamp>) {
    let failures = attempts.unsigned_abs();
    let minutes = if medium == Medium::Machine { MINUTES_FOR_PROGRAMS } else { MINUTES_FOR_PEOPLE };
    let planned = match failures.checked_sub(QUICK_RETRIES + 1) {
        None => Some(RetryPolicy::QUICK.wait_after(failures)),
        Some(slow) => minutes.get(slow as usize).map(|minutes| Duration::from_secs(60 * minutes)),
    };
    let asked = retry_after_seconds.unwrap_or(0).clamp(0, MAX_WAIT_SECONDS);
    match planned.map(|wait| wait.max(Duration::from_secs(asked as u64))) {
        Some(wait) if wait < SLOW_RETRY => (Status::Pending, Some(now.plus(wait))),
        Some(wait) if !is_too_old(medium, created_at, now.plus(wait)) => {
            (Status::Waiting, Some(now.plus(wait)))
        }
        _ => (Status::Failed, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Status::*;

    fn after(attempts: i32, age: i64, retry_after: Option<i64>) -> (Status, Option<f64>) {
        let now = Timestamp::YEAR_2000;
        let (status, due_at) =
            next(Medium::Chat, attempts, now.minus_seconds(age), now, retry_after);
        (status, due_at.map(|due_at| due_at.seconds_since(now)))
    }

    #[test]
    fn three_quick_retries_are_followed_by_three_slow_ones() {
        let quick = |seconds| (Pending, Some(seconds));
        let slow = (Waiting, Some(1800.0));
        let steps = [1, 2, 3, 4, 5, 6, 7, 8].map(|attempts| after(attempts, 0, None));
        assert_eq!(
            steps,
            [quick(2.0), quick(5.0), quick(10.0), slow, slow, slow, (Failed, None), (Failed, None)]
        );
    }

    #[test]
    fn a_program_is_tried_thirteen_times_over_three_days() {
        let start = Timestamp::YEAR_2000;
        let retry = |(attempts, now): &(i32, Timestamp)| {
            Some((attempts + 1, next(Medium::Machine, *attempts, start, *now, None).1?))
        };
        let (attempts, last_at) = std::iter::successors(Some((1, start)), retry).last().unwrap();
        assert_eq!((attempts, last_at.hours_since(start).round()), (13, 77.0));
    }

    #[test]
    fn retry_after_only_lengthens_a_pause_and_a_day_ends_it() {
        assert_eq!(after(1, 0, Some(60)), (Pending, Some(60.0)));
        assert_eq!(after(4, 0, Some(-5)), (Waiting, Some(1800.0)));
        assert_eq!(after(1, 0, Some(7200)), (Waiting, Some(7200.0)));
        assert_eq!(after(1, 0, Some(i64::MAX)), (Failed, None));
        assert_eq!(after(4, 85_000, None), (Failed, None));
    }
}
