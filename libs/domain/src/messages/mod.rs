//! The queue messages that carry readings to the calculator, and runs to the alert rules.

mod observation;
mod telemetry;

pub use observation::*;
pub use telemetry::*;
