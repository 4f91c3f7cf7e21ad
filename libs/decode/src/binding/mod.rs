//! A group's bindings, and what a file's units mean for them.

mod group;
pub mod units;

pub use group::{Bound, GroupContext};
