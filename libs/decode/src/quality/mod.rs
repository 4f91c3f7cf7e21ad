//! Quality flags: their names, and what they say about a value.

pub mod flag;
pub mod flag_name;
