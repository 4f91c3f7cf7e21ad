//! Adds runs, meter steps and batches up over time. It takes and gives values, with no SQL and no
//! clock; `query::reader` feeds it.

mod aggregator;
mod batch;
mod buckets;
mod coverage;
mod details;
mod metering;
mod priced_totals;
mod rollup;
mod site_balance;
mod site_totals;
mod supply;
mod totals;
mod trend_point;

pub use aggregator::Aggregator;
pub use batch::{Charge, ClosedBatch, OpenBatch};
pub use buckets::{Bucket, Buckets};
pub use coverage::Coverage;
pub use details::ReportDetails;
pub use priced_totals::{FigureOptions, GroupPieces, PricedTotals};
pub use rollup::Rollup;
pub use site_totals::SiteTotals;
pub use supply::Supply;
pub use totals::Totals;
pub use trend_point::{Figure, Statistics, TrendPoint, TrendSteps};
