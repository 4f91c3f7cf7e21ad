//! How long to wait after each failure, and when to give up.

use std::time::Duration;

use backon::Retryable;
use errors::is_outage;

/// A back-off schedule. The waits in `first_seconds` come first. Those after them start at
/// `later_seconds` and grow by `growth` each, up to `max_seconds`.
#[derive(Clone, Copy)]
pub struct RetryPolicy {
    pub first_seconds: &'static [f64],
    pub later_seconds: f64,
    pub growth: f64,
    pub max_seconds: f64,
    pub max_retries: u32,
}

impl RetryPolicy {
    /// Three retries within 17 s, for work that has failed once. Each wait has a retry queue in the
    /// broker that is named after it, so these cannot change.
    pub const QUICK: Self = Self {
        first_seconds: &[2.0, 5.0, 10.0],
        later_seconds: 0.0,
        growth: 1.0,
        max_seconds: f64::INFINITY,
        max_retries: 3,
    };

    /// The policy for an unreachable server. It never gives up, and notices its return soon.
    pub const OUTAGE: Self = Self::growing(0.1, 2.0, 0.5);

    /// The policy for background work that has failed with this error.
    pub fn after(error: &anyhow::Error) -> Self {
        if is_outage(error) { Self::OUTAGE } else { Self::growing(0.2, 2.0, 30.0) }
    }

    /// A policy that never gives up, whose waits start at `seconds`.
    pub const fn growing(seconds: f64, growth: f64, max_seconds: f64) -> Self {
        Self {
            first_seconds: &[],
            later_seconds: seconds,
            growth,
            max_seconds,
            max_retries: u32::MAX,
        }
    }

    /// The wait after so many failures in a row, counted from 1.
    pub fn wait_after(&self, failures: u32) -> Duration {
        let index = failures.saturating_sub(1) as usize;
        let later = || {
            let growths = (index - self.first_seconds.len()) as f64;
            (self.later_seconds * self.growth.powf(growths)).min(self.max_seconds)
        };
        Duration::from_secs_f64(self.first_seconds.get(index).copied().unwrap_or_else(later))
    }

    pub fn gives_up_after(&self, failures: u32) -> bool {
        failures > self.max_retries
    }

    /// Each wait in turn, for a loop that `backon` runs.
    pub fn waits(self) -> impl Iterator<Item = Duration> {
        (1..=self.max_retries).map(move |failures| self.wait_after(failures))
    }
}

/// Repeats `attempt` for as long as it fails because a server is unreachable.
pub async fn retry_through_outage<T, Attempt: Future<Output = anyhow::Result<T>>>(
    attempt: impl FnMut() -> Attempt,
) -> anyhow::Result<T> {
    attempt.retry(RetryPolicy::OUTAGE.waits()).when(is_outage).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fixed_waits_are_followed_by_growing_ones_up_to_the_longest() {
        let policy = RetryPolicy { first_seconds: &[7.0], ..RetryPolicy::growing(1.0, 2.0, 5.0) };
        let waits = [1, 2, 3, 4, 5, u32::MAX].map(|failures| policy.wait_after(failures).as_secs());
        assert_eq!(waits, [7, 1, 2, 4, 5, 5]);
        assert!(!policy.gives_up_after(u32::MAX));
    }

    #[test]
    fn the_quick_policy_ends_after_its_third_retry() {
        let gives_up = [3, 4].map(|failures| RetryPolicy::QUICK.gives_up_after(failures));
        assert_eq!(gives_up, [false, true]);
    }
}
