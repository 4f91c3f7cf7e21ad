//! Groups of sensors, the corrections of their readings, and their runs on the way to be saved.

mod correction;
mod group;
mod preview;
mod save_run;

pub use correction::*;
pub use group::*;
pub use preview::*;
pub use save_run::*;
