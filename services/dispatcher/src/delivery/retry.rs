//! The schedule on which a failed delivery is tried again.

use std::time::Duration;

use contracts::Timestamp;
use platform::RetryPolicy;

use crate::model::Status;

/// After the quick retries a delivery is `waiting`, and is tried three more times, this far apart.
const SLOW_RETRY: Duration = Duration::from_secs(30 * 60);
const RETRIES: RetryPolicy = RetryPolicy {
    later_seconds: SLOW_RETRY.as_secs() as f64,
    max_retries: 6,
    ..RetryPolicy::QUICK
};
pub const MAX_WAIT_SECONDS: i64 = 86_400;

pub fn is_too_old(created_at: Timestamp, at: Timestamp) -> bool {
    at >= created_at.plus_seconds(MAX_WAIT_SECONDS)
}

/// The status and due time of a delivery whose `attempts`-th attempt has failed for a transient cause.
pub fn next(
    attempts: i32,
    created_at: Timestamp,
    now: Timestamp,
    retry_after_seconds: Option<i64>,
) -> (Status, Option<Timestamp>) {
    let failures = attempts.unsigned_abs();
    let asked = retry_after_seconds.unwrap_or(0).clamp(0, MAX_WAIT_SECONDS);
    let wait = RETRIES.wait_after(failures).max(Duration::from_secs(asked as u64));
    let due_at = now.plus(wait);
    if wait < SLOW_RETRY {
        (Status::Pending, Some(due_at))
    } else if RETRIES.gives_up_after(failures) || is_too_old(created_at, due_at) {
        (Status::Failed, None)
    } else {
        (Status::Waiting, Some(due_at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Status::*;

    fn after(attempts: i32, age: i64, retry_after: Option<i64>) -> (Status, Option<f64>) {
        let now = Timestamp::YEAR_2000;
        let (status, due_at) = next(attempts, now.minus_seconds(age), now, retry_after);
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
    fn retry_after_only_lengthens_a_pause_and_a_day_ends_it() {
        assert_eq!(after(1, 0, Some(60)), (Pending, Some(60.0)));
        assert_eq!(after(4, 0, Some(-5)), (Waiting, Some(1800.0)));
        assert_eq!(after(1, 0, Some(7200)), (Waiting, Some(7200.0)));
        assert_eq!(after(1, 0, Some(i64::MAX)), (Failed, None));
        assert_eq!(after(4, 85_000, None), (Failed, None));
    }
}
