//! The limit on how many requests one device may send.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use contracts::Timestamp;

pub const REQUESTS_PER_SECOND: i64 = 2000;
const SECOND: i64 = 1_000_000;

/// One device's rate limit. It allows a second's worth of requests at once.
#[derive(Default)]
pub struct RateLimit {
    /// The time, in microseconds, until which its requests have used up [`REQUESTS_PER_SECOND`].
    used_until: AtomicI64,
}

impl RateLimit {
    pub fn admits(&self, now: Timestamp) -> bool {
        let after_one_more = |used_until: i64| {
            // It can be over two seconds ahead only if the clock was set back.
            let ahead = Some(used_until - now.0)
                .filter(|ahead| (0..2 * SECOND).contains(ahead))
                .unwrap_or(0);
            (ahead < SECOND).then_some(now.0 + ahead + SECOND / REQUESTS_PER_SECOND)
        };
        self.used_until.fetch_update(Relaxed, Relaxed, after_one_more).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_gets_2000_requests_at_once_and_2000_more_each_second() {
        let limit = RateLimit::default();
        let admitted = |at: i64| (0..5000).filter(|_| limit.admits(Timestamp(at))).count();
        let start = Timestamp::YEAR_2000.0;
        let times = [start, start + SECOND / 4, start + 60 * SECOND, start];
        assert_eq!(times.map(admitted), [2000, 500, 2000, 2000]);
    }
}
