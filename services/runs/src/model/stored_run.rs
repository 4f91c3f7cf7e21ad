//! A telemetry run as a block stores it, its id, and the removal of such runs.

use contracts::{ConfigurationKey, GroupKey, RunId, Timestamp};
use domain::RunBody;
use timeline::Block;
use uuid::Uuid;

use crate::model::TimeRange;

#[derive(Clone)]
pub struct StoredRun {
    pub at: Timestamp,
    pub revision: i64,
    pub configuration: ConfigurationKey,
    pub body: Vec<u8>,
}

impl StoredRun {
    pub fn unpack(block: &Block) -> anyhow::Result<Vec<Self>> {
        Self::unpack_all(std::slice::from_ref(block))
    }

    pub fn unpack_all(blocks: &[Block]) -> anyhow::Result<Vec<Self>> {
        let mut runs = Vec::new();
        for block in blocks {
            let ((), entries) = block.unpack()?;
            runs.reserve(entries.len());
            for (at, entry) in entries {
                let ((revision, configuration), body) = postcard::take_from_bytes(entry)?;
                runs.push(Self { at, revision, configuration, body: body.to_vec() });
            }
        }
        Ok(runs)
    }

    pub fn pack(&self) -> anyhow::Result<(Timestamp, Vec<u8>)> {
        let entry = Vec::with_capacity(self.body.len() + 8);
        let mut entry = postcard::to_extend(&(self.revision, self.configuration), entry)?;
        entry.extend_from_slice(&self.body);
        Ok((self.at, entry))
    }

    pub fn open(&self) -> anyhow::Result<RunBody> {
        Ok(RunBody::unpack(&self.body)?)
    }
}

/// A range whose readings were taken back at a revision.
pub struct Removal {
    pub group: GroupKey,
    pub revision: i64,
    pub range: TimeRange,
}

impl Removal {
    /// Whether the run is removed. A run that stays is sent again with the removal's revision.
    pub fn removes(&self, run: &StoredRun) -> bool {
        run.revision < self.revision && self.range.contains(&run.at)
    }
}

/// A UUIDv8 that holds the group and the time, so a run is found by its id without an index.
pub fn telemetry_run_id(group: GroupKey, at: Timestamp) -> RunId {
    RunId(Uuid::new_v8((u128::from(group as u32) << 96 | at.0 as u128).to_be_bytes()))
}

pub fn group_and_time(id: RunId) -> Option<(GroupKey, Timestamp)> {
    let bits = id.0.as_u128();
    let group = (bits >> 96) as GroupKey;
    let at = Timestamp((bits & ((1 << 56) - 1)) as i64);
    (telemetry_run_id(group, at) == id).then_some((group, at))
}
