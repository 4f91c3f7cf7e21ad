use serde::{Deserialize, Serialize};
use thermo::{CalculationType, ParameterMap};

use crate::{Bindings, ConfigurationKey, DatasetId, GroupRef};

/// What a balance needs of one version of a dataset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DatasetSnapshot {
    pub id: DatasetId,
    pub version: i32,
    pub calculation_type: CalculationType,
    pub parameters: ParameterMap,
}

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
}

impl Configuration {
    /// Where ingest serves it to other services.
    pub fn path(key: ConfigurationKey) -> String {
        format!("/internal/configurations/{key}")
    }
}
