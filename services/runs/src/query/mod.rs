//! Reads stored runs as lists, exports, summaries and trends.

pub mod batch_collector;
pub mod configs;
pub mod daily_rollup;
pub mod efficiency_window;
pub mod export;
pub mod history;
pub mod reader;
pub mod report_basis;
pub mod scan;
pub mod summary;
pub mod trend;
