//! The process's clock, which also makes ids.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

use contracts::Timestamp;
use uuid::Uuid;

/// The only source of the time of day, and of new ids.
#[derive(Clone, Default)]
pub struct Clock {
    last: Arc<AtomicI64>,
}

/// If the system clock is set back by more than this, `now` follows it at once.
const MAX_CATCH_UP_MICROSECONDS: i64 = 10_000_000;

#[expect(clippy::disallowed_methods, reason = "this is the clock")]
impl Clock {
    /// The present time. It never repeats, so of two readings one was always received later.
    pub fn now(&self) -> Timestamp {
        let system = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, |since| since.as_micros() as i64);
        let next = |last: i64| {
            if (0..MAX_CATCH_UP_MICROSECONDS).contains(&(last - system)) {
                last + 1
            } else {
                system
            }
        };
        Timestamp(next(self.last.update(Relaxed, Relaxed, next)))
    }

    /// A UUIDv7, so ids sort by age.
    pub fn new_id<Id: From<Uuid>>(&self) -> Id {
        Uuid::now_v7().into()
    }
}
