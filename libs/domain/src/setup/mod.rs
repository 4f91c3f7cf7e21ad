//! How a unit is set up: its dataset of constants, its group of sensors, and their bindings.

mod arrived_key;
mod binding;
mod bound_input;
mod configuration;
mod dataset;
mod device_setup;
mod group;

pub use arrived_key::*;
pub use binding::*;
pub use bound_input::*;
pub use configuration::*;
pub use dataset::*;
pub use device_setup::*;
pub use group::*;
