//! The broker's queues and the messages that they carry.

mod message;
mod parked;
mod queue;

pub use message::*;
pub use parked::*;
pub use queue::*;
