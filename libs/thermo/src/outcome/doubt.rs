//! Why a measured value is not used.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Why a measured value is not used.
// Stored with runs: add variants at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Doubt {
    MarkedBad,
    Excluded,
    OutOfRange,
    FaultCode,
    Spike,
    Stuck,
    Frozen,
    FarFromOthers,
    TooCold,
    Swapped,
    ZeroWhileFiring,
}

impl Doubt {
    /// Whether there is no value at all, as opposed to one that is not believed.
    pub fn is_absence(self) -> bool {
        matches!(self, Self::MarkedBad | Self::Excluded)
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MarkedBad => "its source marks its quality as bad, or sent no number",
            Self::Excluded => "an annotation excludes it",
            Self::OutOfRange => "it is outside the physical range",
            Self::FaultCode => "it is a number that instruments send when they fail",
            Self::Spike => "it jumped far from its usual size, and nothing else moved",
            Self::Stuck => {
                "it has stopped changing while the unit moves, and the balance no longer closes"
            }
            Self::Frozen => "every sensor of its device has repeated its last value for hours",
            Self::FarFromOthers => "it is far from the other probes",
            Self::TooCold => "the exhaust cannot be this cold while the unit fires",
            Self::Swapped => {
                "the air is hotter than the exhaust that heats it, so the probes may be swapped"
            }
            Self::ZeroWhileFiring => {
                "it reads zero while the other sensors show that the unit runs"
            }
        })
    }
}
