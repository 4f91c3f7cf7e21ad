//! The types that the dispatcher's parts share.

mod action;
mod delivery;
mod medium;

pub use action::*;
pub use delivery::*;
pub use medium::Medium;
