//! The small types that all others are made of: ids, times, sensor values and their keys.

mod changes;
mod ids;
mod series;
mod timestamp;
#[cfg(feature = "sqlx")]
mod timestamp_sql;
mod value;

pub use changes::Changes;
pub use ids::*;
pub use series::*;
pub use timestamp::*;
pub use value::*;
