//! What is worked out from a unit's history: summaries, trends, savings and costs.

mod insight;
mod summary;
mod tariff;
mod yearly_cost;

pub use insight::*;
pub use summary::*;
pub use tariff::*;
pub use yearly_cost::*;
