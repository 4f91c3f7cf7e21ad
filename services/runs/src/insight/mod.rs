//! Draws conclusions from a unit's history: its running hours, and the health of its sensors.

pub mod last_year;
pub mod sensors;
