//! Which queues an outbox publishes each type of message to.

use crate::{
    CATALOGUE, DATASET_EVENT_TYPES, DATASET_EVENTS, EVENTS, GROUP_EVENTS, GroupAttachedEvent,
    Message, Queue, REPORT_QUEUES, ReportStep,
};

/// The queues that receive an outbox's message of this type. An unknown type may be of a later
/// release, so it goes to the dispatcher, which knows it or parks it.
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
