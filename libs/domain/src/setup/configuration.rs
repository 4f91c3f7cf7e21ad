//! One version of a dataset with one set of bindings, from which a group's runs are computed.

use contracts::{ConfigurationKey, GroupRef};
use serde::{Deserialize, Serialize};
use thermo::{Parameters, Refusal};

use crate::{Bindings, BoundInput, DatasetSnapshot};

/// How a group's readings become runs. It never changes: an edit makes a new one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    pub key: ConfigurationKey,
    pub group: GroupRef,
    /// `None` while the group is detached.
    pub dataset: Option<DatasetSnapshot>,
    pub bindings: Bindings,
    pub max_age_seconds: i32,
    /// Whether a slow source's values stay fresh for longer than `max_age_seconds`.
    #[serde(default)]
    pub follows_pace: bool,
    /// For each of the dataset's earlier constants: until when they hold, and their configuration.
    #[serde(default)]
    pub earlier: Vec<(contracts::Timestamp, ConfigurationKey)>,
}

impl Configuration {
    /// The checked bindings, and the constants unless the group is detached.
    pub fn parse(&self) -> Result<(Vec<BoundInput>, Option<Parameters>), Refusal> {
        let dataset = self.dataset.as_ref();
        let constants =
            dataset.map(|dataset| Parameters::parse(dataset.calculation_type, &dataset.parameters));
        Ok((BoundInput::all(&self.bindings, self.max_age_seconds)?, constants.transpose()?))
    }
}
