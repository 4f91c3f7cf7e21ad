//! A publisher's estimate of how much waits in its queue. The broker counts only messages, so their
//! sizes are taken to be those of the last that were sent.

use std::collections::VecDeque;
use std::time::Duration;

use contracts::Lane;
use lapin::Channel;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use crate::broker::topology;

const CHECK_INTERVAL: Duration = Duration::from_millis(100);
const CHECK_DEADLINE: Duration = Duration::from_millis(500);
const REMEMBERED_MESSAGES: usize = 16_384;

pub struct Backlog {
    max_bytes: usize,
    /// The sizes of the last messages that were sent, newest first.
    sizes: VecDeque<usize>,
    bytes: usize,
    checked_at: Instant,
    pub is_behind: watch::Sender<bool>,
}

impl Backlog {
    /// The backlog of one partition. The lane's limit is shared among all `partitions`.
    pub fn new(lane: Lane, partitions: usize) -> Self {
        // About a second of work for the live lane, and about ten seconds for the bulk one.
        let max_bytes = if lane == Lane::Live { 2 << 20 } else { 64 << 20 } / partitions;
        Self {
            max_bytes,
            sizes: VecDeque::new(),
            bytes: 0,
            checked_at: Instant::now(),
            is_behind: watch::Sender::default(),
        }
    }

    pub fn add(&mut self, bytes: usize) {
        self.sizes.truncate(REMEMBERED_MESSAGES - 1);
        self.sizes.push_front(bytes);
        self.bytes += bytes;
    }

    /// Updates `is_behind`. It asks the broker only when the answer could matter.
    pub async fn update(&mut self, channel: &Channel, partition: &str) {
        if self.bytes < self.max_bytes / 4 || self.checked_at.elapsed() < CHECK_INTERVAL {
            return;
        }
        let counts = timeout(CHECK_DEADLINE, topology::inspect(channel, partition)).await;
        self.checked_at = Instant::now();
        if let Ok(Ok(counts)) = counts {
            let waiting = counts.message_count() as usize;
            let known = self.sizes.len().min(waiting);
            self.bytes = self.sizes.iter().take(known).sum::<usize>() * waiting / known.max(1);
            // A queue without a consumer is not behind: that is an outage, and it should keep filling.
            let is_behind = self.bytes > self.max_bytes && counts.consumer_count() > 0;
            self.is_behind.send_if_modified(|was| std::mem::replace(was, is_behind) != is_behind);
        }
    }
}
