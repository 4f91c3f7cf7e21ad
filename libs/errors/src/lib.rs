//! Errors as HTTP problems, and the difference between an outage and a fault.
//!
//! The feature `sqlx` makes [`is_outage`] know the database's errors. `platform` turns it on.

mod call;
mod outage;
mod problem;

pub use call::{CallError, is_time_out};
pub use outage::{Outage, is_outage};
pub use problem::{Problem, Reply};
