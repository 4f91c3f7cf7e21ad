//! Reads stored runs as lists, exports, summaries and trends.

pub mod batch_collector;
pub mod configs;
pub mod daily_rollup;
pub mod efficiency_window;
pub mod export;
pub mod history;
pub mod latest;
pub mod merit_order;
pub mod pieces;
pub mod pricing;
pub mod reader;
pub mod report_basis;
pub mod rollups;
pub mod scan;
pub mod site_summary;
pub mod summary;
pub mod summary_request;
pub mod trend;

use domain::Group;
use jiff::tz::TimeZone;

/// The zone of a group's days.
pub fn zone_of(group: Option<&Group>) -> Result<TimeZone, jiff::Error> {
    group.and_then(|group| group.time_zone.as_deref()).map_or(Ok(TimeZone::UTC), TimeZone::get)
}
