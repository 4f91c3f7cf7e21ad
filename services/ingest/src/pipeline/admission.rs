//! While a lane is behind, a workspace that floods it is held back, and no other.

use std::collections::HashMap;

use bus::Publisher;
use contracts::{Lane, Timestamp, WorkspaceId};
use domain::TelemetryReceivedEvent;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::Ingest;

/// What a workspace can always send through each lane, in readings, and how much of it at once.
const READINGS_PER_SECOND: i64 = 2000;
const BURST_SECONDS: i32 = 25;
/// Past this, requests are refused without a wait, since all that wait are let in together.
const MAX_WAITING_BYTES: usize = 2 << 20;
/// What a request counts for, so that 512 small ones may wait, or 8 large ones.
const MIN_REQUEST_BYTES: u64 = 4 << 10;
const MAX_REQUEST_BYTES: u64 = 256 << 10;

pub struct Admission {
    /// By lane: when each workspace's readings so far will have been paid for.
    paid_at: Mutex<HashMap<WorkspaceId, [Timestamp; 2]>>,
    waiting_bytes: Semaphore,
}

impl Default for Admission {
    fn default() -> Self {
        Self { paid_at: Mutex::default(), waiting_bytes: Semaphore::new(MAX_WAITING_BYTES) }
    }
}

impl Ingest {
    /// Never while the database is away: the queue is there to bridge that.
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
        self.paid_at
            .lock()
            .get(&workspace)
            .is_some_and(|paid_at| paid_at[lane as usize] > now.plus_seconds(BURST_SECONDS))
    }

    /// Whether the lane catches up soon. So a client that sends one request after another only slows down.
    pub async fn wait(
        &self,
        queue: &Publisher<TelemetryReceivedEvent>,
        bytes: Option<u64>,
    ) -> bool {
        let share = bytes.unwrap_or(MAX_REQUEST_BYTES).clamp(MIN_REQUEST_BYTES, MAX_REQUEST_BYTES);
        let Ok(_permit) = self.waiting_bytes.try_acquire_many(share as u32) else { return false };
        queue.has_room_soon().await
    }

    pub fn charge(
        &self,
        workspace: WorkspaceId,
        lane: Lane,
        readings: usize,
        is_behind: bool,
        now: Timestamp,
    ) {
        let mut all = self.paid_at.lock();
        let paid_at = &mut all.entry(workspace).or_default()[lane as usize];
        paid_at.0 = paid_at.0.max(now.0) + readings as i64 * 1_000_000 / READINGS_PER_SECOND;
        // What the lane has kept up with leaves no long debt.
        if !is_behind {
            *paid_at = now.plus_seconds(BURST_SECONDS + 1).min(*paid_at);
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
        admission.charge(workspace, Lane::Live, 50_000, false, now);
        assert!(!floods(Lane::Live, 0));
        admission.charge(workspace, Lane::Live, 1_000_000, false, now);
        assert_eq!(
            [floods(Lane::Live, 0), floods(Lane::Bulk, 0), floods(Lane::Live, 1)],
            [true, false, false]
        );
        admission.charge(workspace, Lane::Live, 20_000, true, now);
        assert_eq!([floods(Lane::Live, 10), floods(Lane::Live, 11)], [true, false]);
    }
}
