//! A group's keys and their values, and how a configuration binds them to the inputs of a balance. No I/O.

mod bindings;
mod config;
mod exclusions;
pub mod fault_codes;
pub mod freshness;
pub mod history;
mod measurement;
mod moment;
mod pace;
mod track;

pub use bindings::{Source, Wiring, choose, combine, rank};
pub use config::{Plan, PlansByKey, is_flow};
pub use exclusions::Exclusions;
pub use history::{History, Kind, Plateau, Sample};
pub use measurement::Measurement;
pub use moment::{ENTRIES, Keys, Moment, Reading};
pub use pace::{LONGEST_SECONDS, LONGEST_SILENCE_SECONDS};
pub use track::Track;
