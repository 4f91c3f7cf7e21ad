//! Turns events into deliveries and timers.

pub mod consumer;
mod fan_out;
pub mod reactions;
mod recipients;
pub mod timers;
