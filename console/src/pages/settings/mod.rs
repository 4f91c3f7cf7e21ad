//! The pages under Settings.

pub mod members;
pub mod operations;
pub mod prices;
pub mod retention;
