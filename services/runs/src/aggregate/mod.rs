//! Adds runs, meter steps and batches up over time. It takes and gives values, with no SQL and no
//! clock; `query::reader` feeds it.

pub mod aggregator;
pub mod batch;
pub mod buckets;
pub mod coverage;
pub mod itemised;
pub mod totals;
pub mod trend_point;
