//! Consumes the save-run queues.

pub mod live;
pub mod removal;
pub mod saver;
