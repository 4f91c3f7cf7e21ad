//! The background work that takes a report from its order to its receiver.

pub mod export;
mod issue;
pub mod lane;
pub mod monthly;
mod outcome;
pub mod scheduler;
pub mod staleness_check;
mod transmission;
