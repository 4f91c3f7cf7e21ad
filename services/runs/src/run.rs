//! A run as users read it.

use contracts::{GroupKey, GroupRef, RunId, Timestamp};
use domain::{Run, RunBody};
use uuid::Uuid;

use crate::catalogue::{Catalogue, Setup};
use crate::stored::StoredRun;

impl Catalogue {
    pub async fn run(&self, group: GroupRef, stored: &StoredRun) -> anyhow::Result<Run> {
        Ok(self.get(stored.configuration).await?.run(group, stored.at, stored.open()?))
    }
}

impl Setup {
    pub fn run(&self, group: GroupRef, at: Timestamp, body: RunBody) -> Run {
        let mut inputs = self.constants().clone();
        inputs
            .0
            .extend(body.numbers().map(|(input, value)| (input.name().to_owned(), value.into())));
        Run {
            id: telemetry_run_id(group.key, at),
            group_id: Some(group.id),
            dataset_id: self.dataset_id,
            dataset_version: self.dataset_version,
            calculation_type: self.calculation_type,
            physics_version: body.physics_version,
            timestamp: at,
            batch: body.entries.batch,
            is_iot: true,
            status: body.balance.status,
            efficiency: body.balance.efficiency(),
            window_efficiency: None,
            holds_until: None,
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
