//! Decides how many messages a consumer gathers before it processes them. A lone message does not
//! wait. Under load they gather, since a transaction costs nearly as much for one reading of a
//! group as for ten.

use std::time::Duration;

use contracts::MAX_MESSAGE_BYTES;
use tokio::time::Instant;

/// How long a batch of messages delays the next one that is not full, for each byte that it held.
const INTERVAL_FOR_EACH_BYTE: Duration = Duration::from_micros(2);
const USUAL_INTERVAL: Duration = Duration::from_millis(200);
/// The longest interval, for a consumer that would otherwise work more than half of the time.
const MAX_INTERVAL: Duration = Duration::from_secs(2);
/// After so long without a message, no more are waited for.
const MAX_WAIT_FOR_NEXT: Duration = Duration::from_millis(50);
/// The bytes allowed per message of a batch. Only unusually large ones end it early, which saves memory.
const BYTES_FOR_EACH_MESSAGE: usize = 24 << 10;

pub struct BatchPolicy {
    max_messages: usize,
    not_before: Instant,
}

impl BatchPolicy {
    /// A third of the prefetch stays free, so that messages arrive while a batch is worked on.
    pub fn new(prefetch: u16) -> Self {
        Self { max_messages: usize::from(prefetch) * 2 / 3, not_before: Instant::now() }
    }

    pub fn has_room(&self, messages: usize, bytes: usize) -> bool {
        let max_bytes = MAX_MESSAGE_BYTES.max(self.max_messages * BYTES_FOR_EACH_MESSAGE);
        messages < self.max_messages && bytes < max_bytes
    }

    /// Until when the batch waits for one more message.
    pub fn deadline(&self) -> Instant {
        self.not_before.min(Instant::now() + MAX_WAIT_FOR_NEXT)
    }

    /// Sets the earliest start of the next batch of messages. Call it when one is done.
    pub fn record_batch(&mut self, began: Instant, bytes: usize) {
        self.not_before = began + interval(began.elapsed(), bytes);
    }
}

fn interval(worked: Duration, bytes: usize) -> Duration {
    (2 * worked).clamp(USUAL_INTERVAL, MAX_INTERVAL).min(INTERVAL_FOR_EACH_BYTE * bytes as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_large_and_slow_batches_lengthen_the_interval() {
        let after = |worked, bytes| interval(Duration::from_millis(worked), bytes).as_millis();
        assert_eq!([after(5, 250), after(30_000, 250)], [0, 0]);
        let large = [50, 400, 30_000].map(|worked| after(worked, 5 << 20));
        assert_eq!(large, [200, 800, 2000]);
    }
}
