//! A column that the ingest service has found in an uploaded file.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Column)]
pub struct PreviewColumn {
    pub key: String,
    /// The unit that the file states for it, where that wins over a binding's.
    pub stated_unit: Option<String>,
    /// How many of its values are numbers.
    pub numbers: usize,
    pub least: Option<f64>,
    pub most: Option<f64>,
    /// Its latest number at `sampleAt`, or else its first.
    pub sample: Option<f64>,
    /// How much it rises in an hour around `sampleAt`, which is a meter's rate. Null if it falls there.
    pub rise_per_hour: Option<f64>,
    /// The input that its name seems to mean.
    pub suggested_input: Option<String>,
    /// The unit of measure, if the column's name or its file states one. It may be an amount, such as `Nm³`.
    pub suggested_unit: Option<String>,
}

impl PreviewColumn {
    /// The most columns that a preview lists.
    pub const MAX_COLUMNS: usize = 1000;
}
