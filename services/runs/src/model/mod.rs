//! The values that the rest of the crate shares. Nothing here does I/O.

pub mod calendar;
pub mod listing;
pub mod run_id;
pub mod setup;
pub mod span;
pub mod stored_run;
pub mod timed_run;
