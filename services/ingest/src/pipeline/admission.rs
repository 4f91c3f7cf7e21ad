//! Throttles a workspace that floods a lane, that is, exceeds its rate and burst there, while the lane's
//! consumers are behind. Other workspaces are not affected.

use std::collections::HashMap;

use bus::Publisher;
use contracts::{Lane, Timestamp, WorkspaceId};
use domain::TelemetryReceivedEvent;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::Ingest;

/// The rate that a workspace can always send through each lane, and how many seconds' worth at once.
const READINGS_PER_SECOND: i64 = 2000;
const BURST_SECONDS: i32 = 25;
/// The total size of waiting requests. Past it they are refused, since all that wait are let in together.
const MAX_WAITING_BYTES: usize = 2 << 20;
/// The bounds on the size that a request counts as, so that 512 small ones may wait, or 8 large ones.
const MIN_REQUEST_BYTES: u64 = 4 << 10;
const MAX_REQUEST_BYTES: u64 = 256 << 10;

pub struct Admission {
    /// For each workspace and lane, the time until which its readings have used up [`READINGS_PER_SECOND`].
    used_until: Mutex<HashMap<WorkspaceId, [Timestamp; 2]>>,
    waiting_bytes: Semaphore,
}

impl Default for Admission {
    fn default() -> Self {
        Self { used_until: Mutex::default(), waiting_bytes: Semaphore::new(MAX_WAITING_BYTES) }
    }
}

impl Ingest {
    /// Whether a lane's queue is behind. It is false while the database is down: the queue must fill then.
    pub(crate) fn is_behind(&self, lane: Lane) -> bool {
        self.publishers[lane as usize].is_behind()
            && self.runtime.notifications.database_is_reachable()
    }

    pub(crate) fn is_throttled(&self, workspace: WorkspaceId, lane: Lane) -> bool {
        self.is_behind(lane)
            && self.admission.is_flooding(workspace, lane, self.runtime.clock.now())
    }
}

impl Admission {
    pub fn is_flooding(&self, workspace: WorkspaceId, lane: Lane, now: Timestamp) -> bool {
        let limit = now.plus_seconds(BURST_SECONDS);
        self.used_until
            .lock()
            .get(&workspace)
            .is_some_and(|used_until| used_until[lane as usize] > limit)
    }

    /// Waits briefly for the lane to catch up, and says whether it did. So a sequential client only slows down.
    pub async fn wait(
        &self,
        queue: &Publisher<TelemetryReceivedEvent>,
        bytes: Option<u64>,
    ) -> bool {
        let share = bytes.unwrap_or(MAX_REQUEST_BYTES).clamp(MIN_REQUEST_BYTES, MAX_REQUEST_BYTES);
        let Ok(_permit) = self.waiting_bytes.try_acquire_many(share as u32) else { return false };
        queue.has_room_soon().await
    }

    /// Counts readings against the workspace's rate.
    pub fn consume(
        &self,
        workspace: WorkspaceId,
        lane: Lane,
        readings: usize,
        is_behind: bool,
        now: Timestamp,
    ) {
        let mut all = self.used_until.lock();
        let used_until = &mut all.entry(workspace).or_default()[lane as usize];
        used_until.0 = used_until.0.max(now.0) + readings as i64 * 1_000_000 / READINGS_PER_SECOND;
        // While the lane keeps up, a workspace counts as flooding for at most a second longer.
        if !is_behind {
            *used_until = now.plus_seconds(BURST_SECONDS + 1).min(*used_until);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workspace_floods_past_its_burst_and_only_in_that_lane() {
        let admission = Admission::default();
        let now = Timestamp::YEAR_2000;
        let workspace = WorkspaceId(Default::default());
        let floods =
            |lane, seconds: i32| admission.is_flooding(workspace, lane, now.plus_seconds(seconds));
        admission.consume(workspace, Lane::Live, 50_000, false, now);
        assert!(!floods(Lane::Live, 0));
        admission.consume(workspace, Lane::Live, 1_000_000, false, now);
        assert_eq!(
            [floods(Lane::Live, 0), floods(Lane::Bulk, 0), floods(Lane::Live, 1)],
            [true, false, false]
        );
        admission.consume(workspace, Lane::Live, 20_000, true, now);
        assert_eq!([floods(Lane::Live, 10), floods(Lane::Live, 11)], [true, false]);
    }
}
