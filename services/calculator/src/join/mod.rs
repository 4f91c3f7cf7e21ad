//! Joins a group's readings by time and computes their runs. No I/O.
//!
//! [`Join`] takes moments in time order. [`Sweep`] inserts readings that arrive in any order, and
//! has the join compute the runs that they change.

mod commands;
mod config_change;
mod edit;
mod late_values;
mod measure;
mod merge;
mod offline;
mod run;
mod search;
mod spans;
mod state;
mod walk;

pub use commands::Commands;
pub use config_change::Correction;
pub use edit::Edit;
pub use merge::Sweep;
pub use offline::Offline;
pub use search::Search;
pub use state::{Checkpoint, Memory, Recall};
pub use walk::{Join, batch_name};
