mod action;
mod delivery;
mod medium;

pub use action::*;
pub use delivery::*;
pub use medium::Medium;
