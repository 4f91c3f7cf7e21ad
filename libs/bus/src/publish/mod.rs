//! Publishing: readings and runs directly, and events from an outbox.

pub mod backlog;
pub mod publisher;
pub mod relay;
