//! Gathers the rows of any format into readings and a verdict.

pub mod collector;
pub mod keys;
pub mod quality_fields;
pub mod readings;
pub mod verdict;
