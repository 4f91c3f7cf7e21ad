//! One page of a service's change feed.

use serde::{Deserialize, Serialize};

/// The present state of all that changed after a given version, up to `version`.
#[derive(Serialize, Deserialize)]
pub struct Changes<Items> {
    pub version: i64,
    /// The owner's newest version. If it is above `version`, another page follows.
    pub latest: i64,
    pub items: Items,
}
