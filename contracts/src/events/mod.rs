//! The events that services announce, and the queues that receive them.

mod event;
mod facts;
mod routing;

pub use event::*;
pub use facts::*;
pub use routing::*;
