//! Adds runs, meter steps and batches up over time. It takes and gives values, with no SQL and no
//! clock; `query::reader` feeds it.

mod aggregator;
mod batch;
mod buckets;
mod coverage;
mod details;
mod totals;
mod trend_point;

pub use aggregator::Aggregator;
pub use batch::{Charge, ClosedBatch, OpenBatch};
pub use buckets::{Bucket, Buckets};
pub use coverage::Coverage;
pub use details::ReportDetails;
pub use totals::Totals;
pub use trend_point::{Figure, Statistics, TrendPoint};
