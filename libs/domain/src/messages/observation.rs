//! What the ingest and runs services tell the alert rules.

use contracts::{DeviceId, Encoding, GroupId, Message, Timestamp};
use serde::{Deserialize, Serialize};
use thermo::Input;

/// A reading that is older than this when it is received is a backfill, and raises no alert.
pub const LIVE_SECONDS: i32 = 3600;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Observation {
    Runs(LiveRuns),
    Heartbeat(Heartbeat),
}

/// The part of a rule that the runs service needs, to skip runs that cannot raise its alert.
#[derive(Serialize, Deserialize)]
pub struct RuleThreshold {
    pub group: GroupId,
    /// The level at which a run is clear, that is, raises no alert. Without one, every `ok` run is.
    pub level: Option<ClearLevel>,
    /// Whether a run is clear only if it has every measured input, and doubts none.
    #[serde(default)]
    pub sensors: bool,
}

/// A run is clear while `sign` times its metric is at most `sign` times `at`.
#[derive(Serialize, Deserialize)]
pub struct ClearLevel {
    pub metric: String,
    pub sign: f64,
    pub at: f64,
}

impl Message for Observation {
    const TYPES: &[&str] = &["Observation"];
    const ENCODING: Encoding = Encoding::Packed;
}

/// Saved runs of one group and configuration, whose readings came live.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveRuns {
    pub group: GroupId,
    pub max_age_seconds: i32,
    pub constants: Vec<(Input, f64)>,
    pub runs: Vec<LiveRun>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveRun {
    pub timestamp: Timestamp,
    pub received_at: Timestamp,
    pub revision: i64,
    /// A [`crate::RunBody`].
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
}

impl LiveRun {
    /// Whether the run's time is after its receipt. Up to a millisecond is allowed, since a
    /// receipt's time is rounded and that of a reading without a time is not.
    pub fn is_dated_ahead(&self) -> bool {
        self.timestamp.seconds_since(self.received_at) > 0.001
    }

    /// The order in which rules take runs.
    pub fn order(&self) -> impl Ord + use<> {
        (self.received_at, self.timestamp, self.revision)
    }
}

/// An ingest process was accepting at `until`, and had heard these devices since its last
/// heartbeat. Rules measure silence by heartbeats, so an outage or a backlog is not taken for it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Heartbeat {
    pub until: Timestamp,
    pub heard: Vec<(DeviceId, Timestamp)>,
}
