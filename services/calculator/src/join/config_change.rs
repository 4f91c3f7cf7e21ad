//! The change of configuration that a recomputation applies.

use contracts::{ConfigurationKey, Timestamp};
use serde::{Deserialize, Serialize};

/// Puts a range of readings under another configuration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigChange {
    pub configuration: ConfigurationKey,
    pub from: Timestamp,
    pub to: Timestamp,
    pub ordered_at: Timestamp,
    /// Whether it leaves alone the readings that have a run.
    pub only_held: bool,
}

impl ConfigChange {
    /// Whether a reading takes the new configuration. One accepted after the order already has one at least as new.
    pub fn applies(
        &self,
        at: Timestamp,
        received_at: Timestamp,
        configuration: ConfigurationKey,
        is_held: bool,
    ) -> bool {
        let is_meant = if self.only_held {
            is_held && configuration < self.configuration
        } else {
            received_at <= self.ordered_at
        };
        is_meant && (self.from..self.to).contains(&at)
    }
}
