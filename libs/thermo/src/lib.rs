//! The steady-state heat balance of a dryer, kiln, furnace or boiler. No I/O, no async.
//!
//! [`Parameters::parse`] checks what a user typed, [`Parameters::balance`] computes, and
//! [`Balance::report`] puts the outcome in words. The equations are in `docs/physics.md`.

mod amounts;
mod balance;
mod calculation_type;
mod cycle;
mod doubt;
mod fuel;
mod gas;
mod input;
mod input_set;
pub mod insight;
mod model;
mod moment;
mod nasa7;
mod parameters;
mod refusal;
mod report;
mod schema;
mod suggestion;
mod units;
mod warning;
mod water;

pub use balance::{Balance, Item, Items, Method, Side, Status};
pub use calculation_type::CalculationType;
pub use cycle::{CHARGE, Cycle};
pub use doubt::Doubt;
pub use fuel::{PRESETS, ULTIMATE_PARTS, gas_species};
pub use input::{Declaration, Fallback, Input};
pub use input_set::InputSet;
pub use moment::Load;
pub use parameters::Parameters;
pub use refusal::{Conflict, Refusal};
pub use report::Report;
pub use schema::ParameterMap;
pub use suggestion::{Suggestion, words};
pub use units::{Quantity, Unit};
pub use warning::Warning;

/// Stored with every run. Raise it when an equation, a default or a preset changes.
pub const PHYSICS_VERSION: u16 = 1;
