//! The physical properties of gases and of water.

pub mod gas;
pub mod nasa7;
pub mod species;
pub mod water;
