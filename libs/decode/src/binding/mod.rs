//! A group's bindings, and what a file's units mean for them.

pub mod group;
pub mod units;
