//! Queues, and what every message has in common.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{CATALOGUE, GroupAttachedEvent, GroupKey, REPORT_QUEUES, ReportStep};

/// A consumer parks a message of any other version.
pub const CONTRACT_VERSION: i32 = 1;
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// A consumer prefetches by count, so this bounds the readings that stand before a new one.
pub const LIVE_MESSAGE_ENTRIES: usize = 200;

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

    /// Chooses the partition, in a queue that has several.
    fn group_key(&self) -> GroupKey {
        0
    }

    /// How many readings or runs it holds.
    fn entries(&self) -> usize {
        0
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Queue {
    pub name: &'static str,
    /// The exchange that feeds it, if it carries events.
    pub exchange: Option<&'static str>,
    pub lane: Lane,
    /// The role that consumes it, and the name of that role's schema.
    pub consumer: &'static str,
}

impl Queue {
    /// Whether one process at a time consumes it, with the others standing by.
    pub fn keeps_order(self) -> bool {
        self == EVENTS || self == OBSERVATIONS
    }

    pub fn is_partitioned(self) -> bool {
        self == self.lane.telemetry_queue() || self == self.lane.save_run_queue()
    }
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

    pub const fn telemetry_queue(self) -> Queue {
        self.queue(
            ["heatbalance-telemetry-queue", "heatbalance-telemetry-bulk-queue"],
            "calculator",
        )
    }

    pub const fn save_run_queue(self) -> Queue {
        self.queue(["heatbalance-save-run-queue", "heatbalance-save-run-bulk-queue"], "runs")
    }

    const fn queue(self, names: [&'static str; 2], consumer: &'static str) -> Queue {
        Queue { name: names[self as usize], exchange: None, lane: self, consumer }
    }
}

pub const DATASET_EVENT_TYPES: &[&str] = &["DatasetPublishedEvent", "DatasetDeletedEvent"];

/// Ingest's copy of the dataset events.
pub const DATASET_EVENTS: Queue = Queue {
    name: "heatbalance-dataset-events",
    exchange: Some("heatbalance-datasets"),
    consumer: "ingest",
    lane: Lane::Live,
};

/// The calculator's copy of the group events.
pub const GROUP_EVENTS: Queue = Queue {
    name: "heatbalance-group-events",
    exchange: Some("heatbalance-groups"),
    consumer: "calculator",
    lane: Lane::Live,
};

/// The dispatcher's copy of the [`crate::Event`]s.
pub const EVENTS: Queue = Queue {
    name: "heatbalance-dispatcher-events",
    exchange: Some("heatbalance-events"),
    consumer: "dispatcher",
    lane: Lane::Live,
};

/// Keeps the replica of users' names in alerts.
pub const USER_EVENTS: Queue = Queue {
    name: "heatbalance-user-events",
    exchange: Some("heatbalance-users"),
    consumer: "alerts",
    lane: Lane::Live,
};

/// What the alert rules judge.
pub const OBSERVATIONS: Queue = Queue {
    name: "heatbalance-observation-queue",
    consumer: "alerts",
    exchange: None,
    lane: Lane::Live,
};

pub const ALL_QUEUES: [Queue; 13] = [
    Lane::Live.telemetry_queue(),
    Lane::Bulk.telemetry_queue(),
    Lane::Live.save_run_queue(),
    Lane::Bulk.save_run_queue(),
    OBSERVATIONS,
    DATASET_EVENTS,
    GROUP_EVENTS,
    USER_EVENTS,
    EVENTS,
    REPORT_QUEUES[0],
    REPORT_QUEUES[1],
    REPORT_QUEUES[2],
    REPORT_QUEUES[3],
];

/// Where an event goes. One of a later release goes to the dispatcher, which knows it or parks it.
pub fn queues_for(type_name: &str) -> &'static [Queue] {
    if let Some(lane) = ReportStep::TYPES.iter().position(|name| *name == type_name) {
        return &REPORT_QUEUES[lane..=lane];
    }
    match CATALOGUE.iter().find(|entry| entry.name == type_name) {
        Some(entry) => entry.consumers,
        None if DATASET_EVENT_TYPES.contains(&type_name) => &[DATASET_EVENTS],
        None if GroupAttachedEvent::TYPES.contains(&type_name) => &[GROUP_EVENTS],
        None => &[EVENTS],
    }
}
