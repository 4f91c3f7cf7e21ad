//! What operators and backups do with queues: count messages, and list or replay parked ones.

pub mod parked;
pub mod partition_check;
pub mod queue_stats;
