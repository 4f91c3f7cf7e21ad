//! The health of a unit's sensors.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Timestamp;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SensorList {
    /// One for each bound input, and one more for each probe that is left out of a mean.
    pub items: Vec<SensorHealth>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SensorHealth {
    pub input: String,
    /// The keys that feed it, those of its alternatives included.
    pub keys: Vec<String>,
    pub state: SensorState,
    /// When the fault began. Null if it is `ok`, or the unit has no run yet.
    pub since: Option<Timestamp>,
    /// Null if it is `ok`.
    pub reason: Option<String>,
    /// In the latest run, in the input's canonical unit.
    pub value: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum SensorState {
    Ok,
    /// It has no fresh value.
    Missing,
    /// It has a value that is not believed, or that its source marks as bad.
    Doubted,
    /// An annotation keeps it out.
    Excluded,
}
