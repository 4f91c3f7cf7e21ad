//! The name, exchange and consumer of each queue.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Queue {
    pub name: &'static str,
    /// The exchange that feeds it, if it carries events.
    pub exchange: Option<&'static str>,
    pub lane: Lane,
    /// The service that consumes it, which is also the name of that service's schema.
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

/// Live or bulk. Readings and runs have a queue for each, so that a backfill never delays a live reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Live,
    /// Large requests, and recomputation.
    Bulk,
}

impl Lane {
    pub const BOTH: [Self; 2] = [Self::Live, Self::Bulk];

    pub const fn telemetry_queue(self) -> Queue {
        let names = ["heatbalance-telemetry-queue", "heatbalance-telemetry-bulk-queue"];
        self.queue(names, "calculator")
    }

    pub const fn save_run_queue(self) -> Queue {
        self.queue(["heatbalance-save-run-queue", "heatbalance-save-run-bulk-queue"], "runs")
    }

    const fn queue(self, names: [&'static str; 2], consumer: &'static str) -> Queue {
        Queue { name: names[self as usize], exchange: None, lane: self, consumer }
    }
}

pub const DATASET_EVENT_TYPES: &[&str] = &["DatasetPublishedEvent", "DatasetDeletedEvent"];

const fn event_queue(name: &'static str, exchange: &'static str, consumer: &'static str) -> Queue {
    Queue { name, exchange: Some(exchange), lane: Lane::Live, consumer }
}

/// The queue from which the ingest service takes the dataset events.
pub const DATASET_EVENTS: Queue =
    event_queue("heatbalance-dataset-events", "heatbalance-datasets", "ingest");

/// The queue from which the calculator takes the group events.
pub const GROUP_EVENTS: Queue =
    event_queue("heatbalance-group-events", "heatbalance-groups", "calculator");

/// The queue from which the dispatcher takes the [`crate::Event`]s.
pub const EVENTS: Queue =
    event_queue("heatbalance-dispatcher-events", "heatbalance-events", "dispatcher");

/// Changes of users, from which the alerts service keeps its copy of their names.
pub const USER_EVENTS: Queue =
    event_queue("heatbalance-user-events", "heatbalance-users", "alerts");

/// The live runs and heartbeats that alert rules evaluate.
pub const OBSERVATIONS: Queue = Queue {
    name: "heatbalance-observation-queue",
    consumer: "alerts",
    exchange: None,
    lane: Lane::Live,
};

const fn report_queue(name: &'static str) -> Queue {
    Queue { name, exchange: None, consumer: "sender", lane: Lane::Bulk }
}

/// The sender's queues, in the order of [`crate::ReportLane`].
pub const REPORT_QUEUES: [Queue; 4] = [
    report_queue("heatbalance-statement-queue"),
    report_queue("heatbalance-declaration-queue"),
    report_queue("heatbalance-status-queue"),
    report_queue("heatbalance-export-queue"),
];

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
