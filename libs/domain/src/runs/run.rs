//! A run as the public API shows it.

use contracts::{DatasetId, GroupId, RunId, Timestamp};
use serde::{Deserialize, Serialize};
use thermo::{CalculationType, ParameterMap, Report, Status};
use utoipa::ToSchema;

/// A saved balance. It keeps its meaning when its dataset or the physics changes.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: RunId,
    pub group_id: Option<GroupId>,
    pub dataset_id: DatasetId,
    pub dataset_version: i32,
    pub calculation_type: CalculationType,
    pub physics_version: u16,
    pub timestamp: Timestamp,
    /// Whether it came from telemetry.
    #[serde(rename = "isIoT")]
    pub is_iot: bool,
    /// The batch that was in the kiln.
    pub batch: Option<String>,
    pub status: Status,
    pub efficiency: Option<f64>,
    /// Only in a group's latest run: useful over bought heat in about the last hour, or in the last
    /// whole cycles of a burner that cycles.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window_efficiency: Option<f64>,
    /// Only in a group's latest run: when it goes stale, unless another run follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holds_until: Option<Timestamp>,
    /// Constants and measured values alike, in canonical units.
    pub inputs: ParameterMap,
    pub result: Report,
}
