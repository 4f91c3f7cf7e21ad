//! Why a measured value is not used.

use serde::{Deserialize, Serialize};
use thiserror::Error;
use utoipa::ToSchema;

/// Why a measured value is not used.
// Stored with runs: add variants at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Error)]
#[serde(rename_all = "camelCase")]
pub enum Doubt {
    #[error("its source marks its quality as bad, or sent no number")]
    MarkedBad,
    #[error("an annotation excludes it")]
    Excluded,
    #[error("it is outside the physical range")]
    OutOfRange,
    #[error("it is a number that instruments send when they fail")]
    FaultCode,
    #[error("it jumped far from its usual size, and nothing else moved")]
    Spike,
    #[error("it has stopped changing while the unit moves, and the balance no longer closes")]
    Stuck,
    #[error("every sensor of its device has repeated its last value for hours")]
    Frozen,
    #[error("it is far from the other probes")]
    FarFromOthers,
    #[error("the exhaust cannot be this cold while the unit fires")]
    TooCold,
    #[error("the air is hotter than the exhaust that heats it, so the probes may be swapped")]
    Swapped,
    #[error("it reads zero while the other sensors show that the unit runs")]
    ZeroWhileFiring,
}

impl Doubt {
    /// Whether there is no value at all, as opposed to one that is not believed.
    pub fn is_absence(self) -> bool {
        matches!(self, Self::MarkedBad | Self::Excluded)
    }
}
