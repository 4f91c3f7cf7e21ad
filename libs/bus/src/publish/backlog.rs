//! A publisher's estimate of how much waits in its queue. The broker counts only messages, so their
//! sizes are taken to be those of the last that were sent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use contracts::Lane;
use lapin::Channel;
use tokio::time::{Instant, timeout};

use crate::broker::topology;

const LOOK_PAUSE: Duration = Duration::from_millis(100);
const LOOK_DEADLINE: Duration = Duration::from_millis(500);
const REMEMBERED_MESSAGES: usize = 16_384;

pub struct Backlog {
    most_bytes: usize,
    /// The newest first.
    sizes: VecDeque<usize>,
    bytes: usize,
    looked_at: Instant,
    pub is_behind: Arc<AtomicBool>,
}

impl Backlog {
    /// For one of so many partitions, which share the limit.
    pub fn new(lane: Lane, partitions: usize) -> Self {
        // About a second of work for the live lane, and some ten for the bulk one.
        let most_bytes = if lane == Lane::Live { 2 << 20 } else { 64 << 20 } / partitions;
        Self {
            most_bytes,
            sizes: VecDeque::new(),
            bytes: 0,
            looked_at: Instant::now(),
            is_behind: Arc::default(),
        }
    }

    pub fn add(&mut self, bytes: usize) {
        self.sizes.truncate(REMEMBERED_MESSAGES - 1);
        self.sizes.push_front(bytes);
        self.bytes += bytes;
    }

    /// It asks the broker only when the answer could matter.
    pub async fn review(&mut self, channel: &Channel, partition: &str) {
        if self.bytes < self.most_bytes / 4 || self.looked_at.elapsed() < LOOK_PAUSE {
            return;
        }
        let seen = timeout(LOOK_DEADLINE, topology::look_at(channel, partition)).await;
        self.looked_at = Instant::now();
        if let Ok(Ok(seen)) = seen {
            let waiting = seen.message_count() as usize;
            let known = self.sizes.len().min(waiting);
            self.bytes = self.sizes.iter().take(known).sum::<usize>() * waiting / known.max(1);
            // Without a consumer it is an outage, which the queue is there to bridge.
            self.is_behind
                .store(self.bytes > self.most_bytes && seen.consumer_count() > 0, Relaxed);
        }
    }
}
