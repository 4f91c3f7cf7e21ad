//! Queues, and what every message has in common.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A consumer parks a message of any other version.
pub const CONTRACT_VERSION: i32 = 1;
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    /// One item a message.
    Json,
    /// Any number of postcard items, each behind its length.
    Packed,
}

impl Encoding {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Packed => "application/vnd.heatbalance.packed",
        }
    }
}

/// The items of one queue.
pub trait Message: Serialize + DeserializeOwned + Send + Sync + 'static {
    const TYPES: &[&str];
    const ENCODING: Encoding;

    fn type_name(&self) -> &'static str {
        Self::TYPES[0]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Queue {
    pub name: &'static str,
    /// The exchange that feeds it, if it carries events.
    pub exchange: Option<&'static str>,
    pub lane: Lane,
}

/// Each hop has two queues, so that a backfill never stands in front of a live reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Live,
    /// Large requests, and recomputation.
    Bulk,
}

impl Lane {
    pub const BOTH: [Self; 2] = [Self::Live, Self::Bulk];

    pub fn telemetry_queue(self) -> Queue {
        self.queue(["heatbalance-telemetry-queue", "heatbalance-telemetry-bulk-queue"])
    }

    pub fn save_run_queue(self) -> Queue {
        self.queue(["heatbalance-save-run-queue", "heatbalance-save-run-bulk-queue"])
    }

    fn queue(self, names: [&'static str; 2]) -> Queue {
        Queue { name: names[self as usize], exchange: None, lane: self }
    }
}

/// Ingest's copy of the dataset events.
pub const DATASET_EVENTS: Queue = Queue {
    name: "heatbalance-dataset-events",
    exchange: Some("heatbalance-datasets"),
    lane: Lane::Live,
};

/// The calculator's copy of the group events.
pub const GROUP_EVENTS: Queue = Queue {
    name: "heatbalance-group-events",
    exchange: Some("heatbalance-groups"),
    lane: Lane::Live,
};
