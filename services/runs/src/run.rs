//! A run as users read it.

use contracts::{DatasetId, GroupId, GroupKey, GroupRef, RunBody, RunId, Timestamp};
use serde::{Deserialize, Serialize};
use thermo::{CalculationType, ParameterMap, Report, Status};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::catalogue::{Catalogue, Setup};
use crate::stored::StoredRun;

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
    /// Constants and measured values alike, in canonical units.
    pub inputs: ParameterMap,
    pub result: Report,
}

impl Run {
    pub(crate) async fn of_telemetry(
        catalogue: &Catalogue,
        group: GroupRef,
        stored: &StoredRun,
    ) -> anyhow::Result<Self> {
        Ok(Self::new(
            &*catalogue.get(stored.configuration).await?,
            group,
            stored.at,
            stored.open()?,
        ))
    }

    pub fn new(setup: &Setup, group: GroupRef, at: Timestamp, body: RunBody) -> Self {
        let mut inputs = setup.constants.clone();
        inputs
            .0
            .extend(body.numbers().map(|(input, value)| (input.name().to_owned(), value.into())));
        Self {
            id: telemetry_run_id(group.key, at),
            group_id: Some(group.id),
            dataset_id: setup.dataset_id,
            dataset_version: setup.dataset_version,
            calculation_type: setup.calculation_type,
            physics_version: body.physics_version,
            timestamp: at,
            batch: body.entries.batch,
            is_iot: true,
            status: body.balance.status,
            efficiency: body.balance.efficiency(),
            inputs,
            result: body.balance.report(),
        }
    }
}

/// A UUIDv8 that holds the group and the time, so a run is found by its id without an index.
pub fn telemetry_run_id(group: GroupKey, at: Timestamp) -> RunId {
    RunId(Uuid::new_v8((u128::from(group as u32) << 96 | at.0 as u128).to_be_bytes()))
}

pub fn group_and_time(id: RunId) -> Option<(GroupKey, Timestamp)> {
    let bits = id.0.as_u128();
    let (group, at) = ((bits >> 96) as GroupKey, Timestamp((bits & ((1 << 56) - 1)) as i64));
    (telemetry_run_id(group, at) == id).then_some((group, at))
}
