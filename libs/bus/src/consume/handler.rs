//! The trait that a service implements to consume a queue.

use std::time::Duration;

use contracts::Message;

pub trait Handler: Send + Sync + 'static {
    type Item: Message;
    /// How many messages to handle concurrently, each alone. Set it for slow work that needs no order.
    const CONCURRENCY: Option<u16> = None;
    /// The time for one `handle`. Exceeding it counts as an attempt, unless the database is
    /// unreachable.
    const DEADLINE: Duration = Duration::from_secs(300);
    /// How many live messages to prefetch. With the limits on a message, it bounds the memory used.
    const LIVE_PREFETCH: u16 = 64;

    /// Commits the effect of all the items. It must be harmless to repeat, whole or in part.
    /// An error that [`errors::is_outage`] is waited out; any other counts as an attempt.
    fn handle(&self, items: Vec<Self::Item>) -> impl Future<Output = anyhow::Result<()>> + Send;

    /// Called for items that used up their attempts, to tell whoever waits for them.
    fn parked(
        &self,
        _items: Vec<Self::Item>,
        _cause: &str,
    ) -> impl Future<Output = anyhow::Result<()>> + Send {
        async { Ok(()) }
    }
}
