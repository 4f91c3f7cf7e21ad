//! Text as people and spreadsheets write it: encodings, names and numbers.

pub mod names;
pub mod number;
pub mod source;
