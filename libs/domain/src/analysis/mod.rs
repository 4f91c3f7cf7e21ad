//! What is worked out from a unit's history: summaries, trends, savings and costs.

mod insight;
mod summary;
mod tariff;

pub use insight::*;
pub use summary::*;
pub use tariff::*;
