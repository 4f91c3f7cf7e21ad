//! Parses times, and turns local ones into instants.

pub mod local_times;
pub mod repeated_hour;
pub mod stamp;
pub mod vocabulary;
pub mod zones;
