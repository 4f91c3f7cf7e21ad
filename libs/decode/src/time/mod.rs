//! Parses times, and turns local ones into instants.

mod local_times;
pub mod repeated_hour;
pub mod stamp;
pub mod vocabulary;
pub mod zones;

pub use local_times::{Conventions, LocalTimes};
pub use stamp::{DateOrder, Stamp};
pub use vocabulary::Edge;
