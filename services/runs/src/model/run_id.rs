//! The ids of runs that come from telemetry.

use contracts::{GroupKey, RunId, Timestamp};
use uuid::Uuid;

/// A UUIDv8 that holds the group and the time, so a run is found by its id without an index.
pub fn telemetry_run_id(group: GroupKey, at: Timestamp) -> RunId {
    RunId(Uuid::new_v8((u128::from(group as u32) << 96 | at.0 as u128).to_be_bytes()))
}

pub fn group_and_time(id: RunId) -> Option<(GroupKey, Timestamp)> {
    let bits = id.0.as_u128();
    let group = (bits >> 96) as GroupKey;
    let at = Timestamp((bits & ((1 << 56) - 1)) as i64);
    (telemetry_run_id(group, at) == id).then_some((group, at))
}
